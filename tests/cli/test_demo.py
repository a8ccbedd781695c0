import os
import re
import signal
from http.client import HTTPConnection

import pytest

from stream_app.local.child import free_port
from tests.support.commands import assert_ended, descendants, read_until, run, started


@pytest.fixture
def scratch(tmp_path):
    """The demo's temporary folder, which it must leave empty."""
    (folder := tmp_path / "scratch").mkdir()
    yield {**os.environ, "TMPDIR": str(folder)}
    assert not list(folder.iterdir())


def test_the_sample_is_shown_and_ranked_and_the_console_can_stay(scratch):
    port = free_port()
    # A real deployment's settings must not reach the demo's worker.
    env = {**scratch, "MATCHWARDEN_PREFIX": "production", "MATCHWARDEN_TLS": "true"}
    with started("demo", "--stay", "--speed", 1000, "--port", port, env=env) as demo:
        output = read_until(demo, "Ctrl-C")
        console = HTTPConnection("127.0.0.1", port)
        console.request("GET", "/")
        assert console.getresponse().status == 200
        children = descendants(demo)
        demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0
        assert demo.stderr.read() == ""
    assert_ended(children)
    assert f"http://127.0.0.1:{port}/" in output
    assert re.search(r"mask .*pixel you are an idiot +-> +pixel you are an \*{5}", output)
    assert re.search(r"allow .*kill their healer first", output)
    assert "Sanction: wrexx is muted for 30 minutes" in output and output.count("\n") <= 40
    ranking = re.findall(r"^(\w+) +2\d +\d+ +[\d.]+%", output, re.MULTILINE)
    assert len(ranking) == 6 and ranking[0] == "wrexx"


def test_any_log_is_moved_to_now_and_shown_safely(scratch):
    log = "match;time;slot;text\n1;-5,5;0;\x1b[2Jhello\n1;?;0;lost\n1;9;[red];you are an idiot\n"
    done = run("demo", "-", "--column", "player_id={match}:{slot}", input=log, env=scratch)
    assert "\\x1b[2Jhello" in done.stdout and "\x1b" not in done.stdout
    assert re.search(r"^1:\[red\] +1 +1 +100", done.stdout, re.MULTILINE)
    assert done.returncode == 1 and "row 3" in done.stderr


def test_being_stopped_midway_leaves_nothing(scratch):
    with started("demo", "--speed", 1, env=scratch) as demo:
        read_until(demo, "gl hf everyone")
        children = descendants(demo)
        demo.terminate()
        assert demo.stderr.read().strip() == "Aborted!"
    assert_ended(children)


def test_a_worker_that_fails_ends_the_demo_with_its_cause(scratch):
    done = run("demo", "--policy", "absent.toml", env=scratch)
    assert done.returncode == 1
    assert "absent.toml" in done.stderr and done.stderr.count("\n") == 1
