import gzip
import json
import signal
import unicodedata

import pytest

from stream_app.local.service import SAMPLE
from tests.support.commands import assert_ended, descendants, records, run, started

START = ("--start", "2026-03-04T10:00Z")


def line(text):
    return json.dumps({"match": 1, "player": "ana", "text": text}) + "\n"


def test_each_row_gets_a_verdict_in_order_or_is_reported():
    log = "match,player,text\n1,ana,good luck\n1,,who\n1,bo,you are an idiot\n"
    done = run("moderate", "-", *START, input=log)
    assert [(v["player_id"], v["toxic"]) for v in records(done.stdout)] == [
        ("ana", False),
        ("bo", True),
    ]
    assert done.returncode == 1
    assert "row 3: player_id" in done.stderr and "1 bad row" in done.stderr


def test_a_live_pipe_is_answered_line_by_line_and_may_close_early():
    with started("moderate", "-", *START) as moderate:
        for text in ("hello", "well played"):
            moderate.stdin.write(line(text))
            moderate.stdin.flush()
            assert json.loads(moderate.stdout.readline())["masked_text"] == text
        moderate.stdout.close()
        moderate.stdin.write(line("anyone there"))
        moderate.stdin.close()
        assert moderate.stderr.read() == ""


def test_a_pipe_that_needs_an_option_is_not_read_to_its_end():
    done = run("moderate", "-", input=line("hello") * 500)
    assert (done.returncode, done.stdout) == (1, "")
    assert "--start" in done.stderr and done.stderr.count("\n") == 20


@pytest.mark.parametrize("one_match", [False, True])
def test_any_number_of_jobs_gives_the_same_verdicts_in_the_same_order(one_match, tmp_path):
    header, *rows = SAMPLE.read_text(encoding="utf-8").splitlines(keepends=True)
    log = header + "".join(f"{copy}{row}" for row in rows for copy in range(30))
    (path := tmp_path / "chat.csv").write_text(log, encoding="utf-8")
    options = [*START, *["--column", "match_id=match_id[*=lobby]"] * one_match]

    def decisions(jobs):
        verdicts = records(run("moderate", path, *options, "--jobs", jobs).stdout)
        return [verdict | {"judged_at": 0} for verdict in verdicts]

    alone = decisions(1)
    assert len(alone) == 30 * len(rows)
    assert decisions(3) == alone


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_jobs_end_with_the_command(ending):
    with started("moderate", "-", *START, "--jobs", 2) as moderate:
        print(line("hello"), file=moderate.stdin, flush=True)
        moderate.stdout.readline()
        jobs = descendants(moderate)
        moderate.send_signal(ending)
        assert "Traceback" not in moderate.stderr.read()
    assert_ended(jobs)


def test_a_job_that_dies_is_an_error():
    with started("moderate", "-", *START, "--jobs", 2) as moderate:
        print(line("hello"), file=moderate.stdin, flush=True)
        moderate.stdout.readline()
        descendants(moderate)[0].kill()
        output, errors = moderate.communicate(line("again"))
    assert (moderate.returncode, output) == (1, "") and "ended early" in errors


def test_control_characters_stay_in_the_verdict_and_off_the_terminal():
    text = "hello \x1b[2J\x7f\x9b\u202e\u2028 привет"
    bad = json.dumps({"match": 1, "player": 1, "text": "", "time": "\x1b[2J\x9b"})
    done = run("moderate", "-", *START, input=line(text) + bad)
    assert records(done.stdout)[0]["masked_text"] == text
    shown = (done.stdout + done.stderr).replace("\n", "")
    assert "row 2" in shown and "привет" in shown
    assert not [c for c in shown if unicodedata.category(c) in ("Cc", "Cf", "Zl")]


def test_rows_before_a_break_in_the_file_are_still_judged(tmp_path):
    path = tmp_path / "cut.csv.gz"
    path.write_bytes(gzip.compress(SAMPLE.read_bytes())[:-200])
    done = run("moderate", path, *START)
    assert done.returncode == 1
    assert f"from row {len(records(done.stdout)) + 2} on" in done.stderr
    assert len(records(done.stdout)) > 50
