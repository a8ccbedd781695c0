"""`propensity`, `erase` and `labels`, on workers and on files."""

import asyncio
import csv
import gzip
import io
import json
import re
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import msgspec
import pytest

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.labelled import read_labelled
from stream_app.clock import now_ms
from stream_app.contract.events import Event
from stream_app.contract.utterances import Line
from stream_app.local.child import free_port
from stream_app.moderation.context import place_in_context
from stream_app.web.inputs import WEEK_MS
from stream_app.web.routes import players
from tests.support.memory_worker import HOSTILE_IDS, history, verdict

DOCS = Path(__file__).parents[2] / "docs"


def saved(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def parsed(result):
    assert result.exit_code == 0, result.stderr
    records = [json.loads(line) for line in result.stdout_bytes.splitlines()]
    return [{k: v for k, v in record.items() if k != "as_of"} for record in records]


def chat():
    return [
        *history("007", 5, 30, offences=["threat", "insult"]),
        *history("Ёж", 12, 25),
        *history("quiet", 1, 1, game="go"),
        *history("before", 20, 20, sent_at=now_ms() - WEEK_MS),
        verdict("007", "unread", assessed=False),
    ]


@pytest.mark.parametrize(
    "question",
    [
        "",
        "007",
        "Ёж --trend",
        "--top 1",
        "--category threat",
        "--histogram",
        "--categories",
        "--daily",
        "--game go --min-messages 1",
        "--weeks-ago 1",
        "--min-messages 26",
    ],
)
async def test_a_file_gives_the_workers_answer(pair, tmp_path, question):
    pair.records += chat()
    file = saved(tmp_path / "verdicts.jsonl", pair.records * 2)
    asked = ["propensity", *question.split(), *["--until", now_ms()] * (question != "--daily")]
    live = parsed(await pair.run(*asked, "--format", "jsonl"))
    counted = parsed(await pair.run(*asked, "--format", "jsonl", "--file", file))
    assert live and sorted(live, key=str) == sorted(counted, key=str)
    assert (await pair.run(*asked)).stdout == (await pair.run(*asked, "--file", file)).stdout


async def test_the_table_ranks_by_the_lower_bound(pair):
    pair.records += chat()
    rows = (await pair.run("propensity")).stdout.splitlines()[4:]
    assert [row.split() for row in rows] == [
        ["Ёж", "25", "12", "48.0%", "30.0%", "0", "insult", "12"],
        ["007", "30", "5", "16.7%", "7.3%", "1", "insult", "5,", "threat", "5"],
    ]
    assert "--min-messages 1" in (await pair.run("propensity", "--weeks-ago", 2)).stderr


async def test_a_spreadsheets_copy_gives_the_same_counts(pair, tmp_path):
    records = chat()
    text = io.StringIO("\ufeffVerdicts of the week\r\n\r\n")
    text.seek(0, io.SEEK_END)
    writer = csv.writer(text, delimiter=";")
    writer.writerow(
        ["Message ID", "MATCH_ID", "playerId", "Sent At", "Toxic", "Assessed", "Offences"]
    )
    for record in records:
        time = f"{datetime.fromtimestamp(record['sent_at'] / 1000, UTC):%d.%m.%Y %H:%M}"
        ids = [record[name] for name in ("message_id", "match_id", "player_id")]
        flags = [str(record[name]).upper() for name in ("toxic", "assessed")]
        writer.writerows([[*ids, time, *flags, record["offences"] or ""], [""] * 7])
    copy = tmp_path / "copy.csv.gz"
    copy.write_bytes(gzip.compress(text.getvalue().encode()))
    asked = ["propensity", "--format", "jsonl", "--until", now_ms(), "--file"]
    clean = parsed(await pair.run(*asked, saved(tmp_path / "clean.jsonl", records)))
    assert len(clean) == 3 and parsed(await pair.run(*asked, copy)) == clean


async def test_an_old_file_is_counted_up_to_its_end_and_says_so(pair, tmp_path):
    noon = 1_600_000_000_000  # 2020-09-13 12:26
    file = saved(tmp_path / "old.jsonl", history("a", 1, 4, sent_at=noon))
    asked = ["propensity", "a", "--format", "jsonl", "--file", file]
    result = await pair.run(*asked)
    assert parsed(result)[0]["messages"] == 4 and "2020-09-13" in result.stderr
    for until, messages in [("now", 0), ("latest", 4), ("2020-09-13", 4), ("2020-09-13 11:00", 0)]:
        assert parsed(await pair.run(*asked, "--until", until))[0]["messages"] == messages
    saved(file, chat())
    assert "20 of its 77 messages are outside" in (await pair.run(*asked)).stderr


async def test_bad_rows_are_reported_and_fail_the_command(pair, tmp_path):
    file = saved(tmp_path / "v.jsonl", [verdict("a", 1), verdict("a", 2) | {"toxic": "maybe"}, []])
    result = await pair.run("propensity", "--format", "jsonl", "--file", file)
    assert result.exit_code == 1 and json.loads(result.stdout)["messages"] == 1
    assert "row 2: toxic" in result.stderr and "row 3: not a JSON object" in result.stderr


@pytest.mark.parametrize("log", ['{"player_id": "a", "text": "hi"}\n', "player_id,text\na,hi\n"])
async def test_a_chat_log_is_not_taken_for_verdicts(pair, tmp_path, log):
    (file := tmp_path / "chat.txt").write_text(log)
    result = await pair.run("propensity", "--file", file)
    assert result.exit_code == 1 and "matchwarden moderate" in result.stderr
    assert "--file" in (await pair.run("propensity", file)).stderr


async def test_ids_stay_text_in_terminals_spreadsheets_and_the_documented_query(pair, tmp_path):
    ids = [
        *HOSTILE_IDS,
        "-1",
        "@x",
        "\t=1",
        "'quoted",
        "TRUE",
        "Mar-1",
        "12:3",
        "a;=1",
        "mark",
        "Ёж",
    ]
    for player_id in ids:
        pair.records += history(player_id, 1, 1, offences=["threat"])
    table = (await pair.run("propensity", "--min-messages", 1, "--top", 99)).stdout
    assert "\x1b" not in table and "line\\nbreak\\x1b[2J" in table and "[bold]x[/nothing]" in table
    for player_id in HOSTILE_IDS:
        result = await pair.run("propensity", player_id, "--format", "jsonl")
        assert [(one["player_id"], one["messages"]) for one in parsed(result)] == [(player_id, 1)]

    export = (await pair.run("propensity", "--format", "csv")).stdout_bytes
    cells = {row["player_id"] for row in csv.DictReader(io.StringIO(export.decode("utf-8-sig")))}
    plain = {"a/b", "a?b=c&d#e", "a+b", "line\nbreak\x1b[2J", "a;=1", "mark", "Ёж"}
    assert cells == plain | {f"'{player_id}" for player_id in set(ids) - plain}
    (tmp_path / "propensity.csv").write_bytes(export)
    query = re.search(
        r"```sql\n(.*?)```", (DOCS / "reference/propensities.md").read_text(), re.DOTALL
    )[1]
    with chdir(tmp_path):
        rows = duckdb.sql(query.replace("LIMIT 20", "")).fetchall()
    assert sorted(row[:3] for row in rows) == sorted((player_id, 1, 1) for player_id in ids)


async def test_a_command_waits_out_a_rebalance_but_not_a_missing_worker(pair):
    pair.records += chat()
    pair.second.problem = "rebalancing"
    failed = await pair.run("propensity", "--wait", 0)
    assert (failed.exit_code, failed.stdout) == (1, "") and "rebalancing" in failed.stderr
    asyncio.get_running_loop().call_later(0.3, setattr, pair.second, "problem", None)
    assert len(parsed(await pair.run("propensity", "--format", "jsonl"))) == 3
    pair.url = f"127.0.0.1:{free_port()}"
    assert "No worker answers" in (await pair.run("propensity")).stderr


async def test_erase_waits_until_it_is_done_and_names_other_copies(pair, monkeypatch):
    monkeypatch.setattr(players, "ERASURE_WAIT_S", 0.1)
    pair.second.erasing = True
    erasing = asyncio.create_task(pair.run("erase", "../\x1b"))
    assert not (await asyncio.wait([erasing], timeout=1))[0]
    pair.second.erasing = False
    result = await erasing
    assert result.exit_code == 0 and "Erased ../\\x1b " in result.stdout
    assert "your own chat topic" in result.stdout
    assert [record["player_id"] for record in pair.records] == ["../\x1b"]


async def test_labels_give_training_the_context_that_was_judged(pair, tmp_path):
    said = [
        ("a", "red", "team", "push mid"),
        ("b", "blue", "team", "they are weak"),
        ("a", "red", "all", "long " * 100),
        ("c", "red", "team", "null"),
        ("b", "blue", "all", "=1+1"),
        ("c", "red", "all", "never flagged"),
    ]
    lines, utterances = [], []
    same = {"match_id": "match", "game": "dota", "sent_at": now_ms()}
    for number, (player_id, team, channel, text) in enumerate(said):
        own = {"message_id": str(number), "player_id": player_id, "team": team, "channel": channel}
        utterances.append(place_in_context(Event(**same, **own, text=text), lines))
        context = msgspec.to_builtins(list(map(Line.as_evidence, utterances[-1].context)))
        toxic = number in (2, 3, 4)
        record = verdict(player_id, number, toxic, text=text, context=context, **same)
        record |= {"channel": channel, "judged_at": same["sent_at"]}
        if toxic:
            record["evidence"]["team"] = team
        pair.records.append(record)
    for number, toxic in [(2, False), (2, True), (3, False), (4, True), (5, True)]:
        body = same | {"message_id": number, "player_id": said[number][0], "toxic": toxic}
        assert (await pair.ask("POST", "/v1/corrections", json=body | {"moderator": "m"}))[0] == 200

    result = await pair.run("labels")
    assert "Labelled lines: 3. Lines of context: 2." in result.stderr
    assert "unflagged lines: 1." in result.stderr
    (file := tmp_path / "labels.jsonl").write_bytes(result.stdout_bytes)
    examples = {e.utterance.event.message_id: e for e in read_labelled(file, LogOptions()).examples}
    assert {name: example.toxic for name, example in examples.items()} == {
        "2": True,
        "3": False,
        "4": True,
    }
    for name, example in examples.items():
        assert example.utterance == utterances[int(name)]
