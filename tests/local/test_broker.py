import os
from ipaddress import ip_address

import psutil
import pytest

from stream_app.contract.errors import UserError
from stream_app.local.broker import Broker
from stream_app.local.child import free_port
from tests.support.cluster import Deployment, event
from tests.support.commands import assert_ended, descendants, read_until, run, started


def test_the_command_keeps_its_topics_stays_on_loopback_and_leaves_no_process(tmp_path):
    port = free_port()
    command = ("broker", "--port", port, "--data-dir", tmp_path / "données, 1")
    with started(*command) as first:
        read_until(first, "ready")
        deployment = Deployment(f"127.0.0.1:{port}", tmp_path)
        deployment.publish([sent := event(1)])
        children = descendants(first)
        connections = [one for child in children for one in child.net_connections()]
        hosts = [ip_address(c.laddr.ip) for c in connections if c.status == psutil.CONN_LISTEN]
        assert len(hosts) == 2
        assert all((getattr(host, "ipv4_mapped", None) or host).is_loopback for host in hosts)
        first.terminate()
        assert first.wait() == 0
    assert_ended(children)
    with started(*command) as second:
        read_until(second, "ready")
        assert deployment.read("chat") == [sent]
        children = descendants(second)
        second.kill()
    assert_ended(children)


def test_a_busy_port_or_folder_gets_one_line(broker, tmp_path):
    with pytest.raises(UserError, match=f"port {broker.port} .*--port$"):
        Broker(tmp_path, broker.port).start()
    with pytest.raises(UserError, match=r"another broker uses it.*--data-dir$"):
        Broker(broker.data_dir).start()


def test_a_setting_that_kafka_refuses_is_named(tmp_path):
    with pytest.raises(UserError, match=r"num\.io\.threads"):
        Broker(tmp_path, overrides={"num.io.threads": "many"}).start()


def test_an_old_java_that_cannot_be_replaced_gets_one_line(tmp_path):
    java = tmp_path / "java"
    java.write_text("#!/bin/sh\necho 'java version \"1.8.0_202\"' >&2\n")
    java.chmod(0o755)
    env = {
        **os.environ,
        "PATH": str(tmp_path),
        "JAVA_HOME": "",
        "CJDK_CACHE_DIR": str(tmp_path),
        "CJDK_INDEX_URL": f"https://127.0.0.1:{free_port()}/index.json",
    }
    done = run("broker", "--port", free_port(), "--data-dir", tmp_path / "data", env=env)
    assert done.returncode == 1
    assert "Java 17" in done.stderr and done.stderr.count("\n") == 1
