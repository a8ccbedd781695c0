import gzip
import json
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

from stream_app.cli.main import main

HOSTILE = "<script>alert(1)</script> [bold]:smile: \x1b[2J you idiot"
LINES = [
    ("good luck all", 0, ""),
    ("you are an idiot", 1, "insult"),
    ("push mid", "", ""),
    (HOSTILE, 0, ""),
    ("go kill yourself", 1, "<img src=x>"),
]
HEADER = ["match_id", "player_id", "sent_at", "text", "label", "category"]
ROWS = [[match, "<b>", clock, *line] for match in range(6) for clock, line in enumerate(LINES)]


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\r\n" for row in rows)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(table([HEADER, *ROWS]))
    return tmp_path / "log.csv"


def evaluate(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)])


def test_tables_json_and_page_with_chat_kept_as_text(log, tmp_path):
    result = evaluate(log, "--json", tmp_path / "r.json", "--html", tmp_path / "r.html")
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["lines"], report["toxic_lines"], report["matches"]) == (24, 12, 6)
    assert report["measures"]["precision"]["value"] == pytest.approx(2 / 3)
    assert report["false_alarms"][0]["context"][-1]["text"] == "push mid"
    assert "0.667 [0.667, 0.667]" in result.stdout
    assert "[bold]:smile: \\x1b[2J" in result.stdout

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text("utf-8"))
    assert tags.count("svg") == 2
    assert not {"script", "img", "b", "link"} & set(tags)
    assert HOSTILE in texts


def test_lines_that_meet_the_rate_limit_are_measured_as_unassessed(tmp_path):
    flood = [["flood", "p", 1_790_000_000_000 + at, f"line {at}", 0, ""] for at in range(30)]
    later = [[*row[:2], 1_790_000_000_000 + 9000 * row[2], *row[3:]] for row in ROWS]
    (tmp_path / "log.csv").write_text(table([HEADER, *flood, *later]))
    result = evaluate(tmp_path / "log.csv", "--json", "-")
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert report["unassessed"] == 10
    assert "insult" in report["wanted_by_category"]


def test_a_shuffled_log_from_a_spreadsheet_gives_the_same_figures(log, tmp_path):
    saved = table([["Labels"], [name.upper() for name in HEADER], [], *ROWS[::-1]], ";")
    (tmp_path / "saved.gz").write_bytes(gzip.compress(saved.encode("utf-8-sig")))
    clean, other = (
        json.loads(evaluate(path, "--json", "-", "--errors", 0).stdout)
        for path in (log, tmp_path / "saved.gz")
    )
    assert clean == other


def test_a_bad_row_is_reported_and_changes_the_status(log):
    log.write_text(table([HEADER, *ROWS, [0, "", 9, "no player", 1, ""]]))
    result = evaluate(log)
    assert result.exit_code == 1
    assert "row 32: player_id" in result.stderr
    assert "Labelled lines: 24." in result.stdout


def test_refusals_come_before_any_work(log, tmp_path):
    for arguments, message in [
        (["--json", log], "would replace the log"),
        (["--html", tmp_path / "absent" / "r.html"], "there is no folder"),
        (["--model", tmp_path], "is not a model"),
    ]:
        result = evaluate(log, *arguments)
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr
