import gzip
import json
import unicodedata

from stream_app.local.service import SAMPLE
from tests.support.commands import records, run, started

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
