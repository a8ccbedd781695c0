import asyncio
import csv
import io
import json

import aiohttp
import pyarrow.parquet as pq
import pytest

from stream_app.contract.roles import UnavailableError
from stream_app.ledger.exports import BROKEN
from tests.support.memory_worker import HOSTILE_IDS, history, verdict

REPORTS = [
    "/v1/propensity",
    "/v1/propensity/summary",
    "/v1/propensity?format=csv",
    "/v1/verdicts",
]


@pytest.fixture(autouse=True)
def players(pair):
    pair.records += [
        *history("a", 40, 200),
        *history("b", 1, 1),
        *history("c", 20, 20),
        *history("d", 3, 20, offences=["threat", "insult"]),
        *history("e", 0, 20),
        verdict("f", 1, assessed=False),
    ]


async def test_the_ranking_spans_all_workers(pair):
    async def ranked(query):
        ranking = await pair.get(f"/v1/propensity?{query}")
        return "".join(player["player_id"] for player in ranking["players"])

    assert await ranked("") == "cade"
    assert await ranked("limit=2") == "ca"
    assert await ranked("min_messages=0") == "cbade"
    assert await ranked("category=threat") == "d"
    assert await ranked("weeks_ago=1") == ""


async def test_a_severe_category_ranks_everyone_who_did_it_and_says_how_many(pair):
    pair.records += history("once", 1, 1, offences=["threat"])
    ranking = await pair.get("/v1/propensity?category=threat&limit=1")
    assert ([each["player_id"] for each in ranking["players"]], ranking["total"]) == (["once"], 2)
    async with pair.request("GET", "/v1/propensity?category=threat&limit=9&format=csv") as response:
        rows = csv.DictReader(io.StringIO(await response.text("utf-8-sig")))
    assert [row["player_id"] for row in rows] == ["once", "d"]


async def test_every_figure_can_be_split_by_game(pair):
    pair.records += [*history("a", 2, 3, game="go"), *history("d", 0, 1, game="go")]

    assert (await pair.get("/v1/players/a/propensity?game=go"))["messages"] == 3
    assert (await pair.get("/v1/players/a/propensity?game="))["messages"] == 200
    assert (await pair.get("/v1/propensity/trend?player_id=a&game=go"))["weeks"][-1][
        "messages"
    ] == 3
    assert (await pair.get("/v1/propensity?game=go&min_messages=1"))["total"] == 2
    assert (await pair.get("/v1/propensity/summary?game=go"))["toxic_messages"] == 2
    assert len((await pair.get("/v1/verdicts?game=go"))["cases"]) == 2
    days = (await pair.get("/v1/propensity/daily"))["days"]
    assert [(day["game"], day["messages"], day["categories"]) for day in days] == [
        (None, 261, {"insult": 64, "threat": 3}),
        ("go", 4, {"insult": 2}),
    ]


async def test_parquet_keeps_every_id_exact(pair):
    for player_id in HOSTILE_IDS:
        pair.records += history(player_id, 1, 2, game="go")
    async with pair.request("GET", "/v1/propensity?format=parquet&game=go") as response:
        served = await response.read()
    written = await pair.run("propensity", "--format", "parquet", "--game", "go")
    for file in (served, written.stdout_bytes):
        rows = pq.read_table(io.BytesIO(file)).to_pylist()
        assert sorted((row["player_id"], row["insult"]) for row in rows) == sorted(
            (player_id, 1) for player_id in HOSTILE_IDS
        )


async def test_the_summary_counts_everyone_and_bins_those_with_enough_messages(pair):
    summary = await pair.get("/v1/propensity/summary")
    totals = [summary[name] for name in ("players", "messages", "toxic_messages", "unassessed")]
    assert totals == [6, 261, 64, 1]
    assert summary["categories"] == {"insult": 64, "threat": 3}
    bins = {one["low"]: one["players"] for one in summary["histogram"] if one["players"]}
    assert bins == {0: 1, 0.15: 1, 0.2: 1, 0.95: 1}


async def test_both_exports_hold_every_player_of_one_week(pair):
    async with pair.request("GET", "/v1/propensity?format=jsonl") as response:
        records = [json.loads(line) for line in (await response.read()).splitlines()]
    async with pair.request("GET", "/v1/propensity?format=csv") as response:
        rows = list(csv.DictReader(io.StringIO(await response.text("utf-8-sig"))))
    expected = {"a": 40, "b": 1, "c": 20, "d": 3, "e": 0, "f": 0}
    assert len(records) == len(rows) == 6
    assert {record["player_id"]: record["toxic_messages"] for record in records} == expected
    assert {row["player_id"]: int(row["toxic_messages"]) for row in rows} == expected
    assert len({record["until"] for record in records}) == 1


@pytest.mark.parametrize("target", REPORTS)
async def test_a_partial_answer_is_an_error(pair, target):
    pair.first.problem = "recovering"
    pair.url = pair.second.url
    assert await pair.ask("GET", target) == (503, {"error": "recovering"})


async def test_a_scan_stops_waiting_for_an_owner_that_lost_its_partitions(pair):
    async def frozen(*arguments):
        pair.first.assignment = [pair.first.url] * 4
        yield await asyncio.sleep(1, [])

    pair.second.propensities = frozen
    assert (await pair.ask("GET", "/v1/propensity"))[0] == 503


@pytest.mark.parametrize("failing", ["first", "second"])
@pytest.mark.parametrize("error", [UnavailableError, RuntimeError])
async def test_an_export_that_fails_midway_is_broken_for_any_client(pair, failing, error):
    worker = getattr(pair, failing)
    whole = worker.propensities

    async def failing_later(*arguments):
        async for run in whole(*arguments):
            yield run
            raise error("moved")

    worker.propensities = failing_later
    async with pair.request("GET", "/v1/propensity?format=jsonl") as response:
        with pytest.raises(aiohttp.ClientPayloadError):
            await response.read()
    # HTTP/1.0, which some proxies speak, has no framing to break.
    reader, writer = await asyncio.open_connection(*pair.url[7:].split(":"))
    writer.write(b"GET /v1/propensity?format=csv HTTP/1.0\r\nHost: localhost\r\n\r\n")
    assert (await reader.read()).endswith(BROKEN)
    writer.close()
    result = await pair.run("propensity", "--format", "csv", "--wait", 0)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "broke off" in result.stderr
