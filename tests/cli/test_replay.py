import json

import pytest

from stream_app.clock import now_ms
from stream_app.local.broker import Broker
from stream_app.local.child import free_port
from stream_app.local.service import SAMPLE
from tests.support.cluster import Deployment, event, eventually
from tests.support.commands import records, run, started


def replay(broker, deployment):
    return "replay", "--brokers", broker.address, "--prefix", deployment.prefix


def test_a_replayed_log_gets_the_verdicts_of_moderate_and_counts_once(broker, deployment):
    worker = deployment.start_worker()
    for _ in range(2):
        done = run(*replay(broker, deployment), SAMPLE, "--now")
        assert done.returncode == 0, done.stderr
    expected = records(run("moderate", SAMPLE, "--start", "2026-03-04").stdout)
    deployment.assert_exact(expected, worker)
    streamed = deployment.verdicts()
    for verdict in expected:
        twin = streamed[verdict["message_id"]]
        assert twin["toxicity"] == pytest.approx(verdict["toxicity"], abs=0.02)
        assert (twin["toxic"], twin["masked_text"]) == (verdict["toxic"], verdict["masked_text"])


def test_a_live_pipe_is_published_as_it_comes(broker, deployment):
    deployment.create_topic(deployment.chat, 3)
    old = event(1, sent_at=now_ms() - 30 * 86_400_000)
    with started(*replay(broker, deployment), "-") as process:
        print(json.dumps(old), file=process.stdin, flush=True)
        assert eventually(lambda: deployment.read("chat")) == [old]
        _, errors = process.communicate("{oops\n")
    assert process.returncode == 1
    assert "row 2: not JSON" in errors and "outside the last 7 days" in errors


def test_a_broker_that_dies_midway_gets_one_line(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        deployment = Deployment(broker.address, tmp_path)
        deployment.create_topic(deployment.chat, 1)
        with started(*replay(broker, deployment), "-", "--publish-timeout", 5) as process:
            print(json.dumps(event(1)), file=process.stdin, flush=True)
            eventually(lambda: deployment.read("chat"))
            broker.kill()
            _, errors = process.communicate(json.dumps(event(2)), timeout=90)
    assert process.returncode == 1
    assert "stopped taking the log" in errors.splitlines()[-1] and "Traceback" not in errors


def test_an_absent_broker_gets_one_line():
    address = f"127.0.0.1:{free_port()}"
    done = run("replay", SAMPLE, "--now", "--brokers", address)
    assert done.returncode == 1
    assert address in done.stderr and done.stderr.count("\n") == 1
