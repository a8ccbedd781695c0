import asyncio
import json

import pytest

from stream_app.clock import now_ms
from stream_app.contract.roles import JudgingError
from stream_app.local.child import free_port
from stream_app.web.inputs import MAX_BODY, WEEK_MS, player_path
from stream_app.web.openapi import openapi
from stream_app.web.routes import players
from tests.support.memory_worker import HOSTILE_IDS, history, verdict

# The first worker owns match and player "d"; the second owns "a".
OWN, OTHER = "d", "a"


def event(**fields):
    ids = {"message_id": "1", "match_id": OTHER, "player_id": OTHER}
    return ids | {"text": "you idiot", "sent_at": now_ms()} | fields


def test_the_named_ids_belong_to_different_workers(pair):
    owners = pair.first.owners()
    assert owners[pair.first.player_partition(OWN)] is None
    assert owners[pair.first.player_partition(OTHER)] == pair.second.url


async def test_a_worker_that_is_not_ready_says_why(pair):
    assert await pair.get("/readyz") == {"status": "ok"}
    pair.first.problem = "recovering"
    assert await pair.ask("GET", "/readyz") == (503, {"error": "recovering"})
    assert await pair.get("/healthz") == {"status": "ok"}


@pytest.mark.parametrize("match", [OWN, OTHER])
async def test_moderate_replies_without_the_evidence_that_it_publishes(pair, match):
    status, body = await pair.ask("POST", "/v1/moderate", json=event(match_id=match))
    assert (status, body["action"], "evidence" in body) == (200, "block", False)
    assert [record["evidence"]["text"] for record in pair.records] == ["you idiot"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (json.dumps(event(sent_at="yesterday")), "sent_at"),
        (json.dumps(event(text="\ud800")), "JSON"),
        (b'{"text": "\xff"}', "JSON"),
        ("[" * 100_000, "JSON"),
        ("", "JSON"),
    ],
    ids=["time", "surrogate", "encoding", "nesting", "empty"],
)
async def test_a_bad_event_is_refused_with_its_cause(pair, body, cause):
    status, reply = await pair.ask("POST", "/v1/moderate", data=body)
    assert status == 400 and cause in reply["error"]


async def test_the_longest_event_fits_and_a_longer_body_is_refused(pair):
    ids = ("message_id", "match_id", "player_id", "team", "channel", "game")
    longest = event(text="🙂" * 10_000, **dict.fromkeys(ids, "🙂" * 256))
    assert (await pair.ask("POST", "/v1/moderate", data=json.dumps(longest)))[0] == 200

    async def chunks():
        yield b" " * (MAX_BODY + 1)

    assert (await pair.ask("POST", "/v1/moderate", data=chunks()))[0] == 413


async def test_an_announced_large_body_is_refused_before_it_is_sent(pair):
    reader, writer = await asyncio.open_connection(*pair.url[7:].split(":"))
    writer.write(b"POST /v1/moderate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n")
    assert b" 413 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize("fault", ["overloaded", "dead", "frozen", "disagreeing"])
async def test_moderate_gets_a_503_when_the_owner_cannot_answer(pair, fault):
    if fault == "overloaded":
        pair.second.problem = "overloaded"
    elif fault == "dead":
        pair.first.assignment = [f"http://127.0.0.1:{free_port()}"] * 4
    elif fault == "frozen":
        pair.second.moderate = lambda event: asyncio.Event().wait()
    else:  # Each takes the other for the owner, which must not become a loop.
        pair.second.assignment = [pair.first.url] * 4
    async with pair.request("POST", "/v1/moderate", json=event()) as response:
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert list(await response.json()) == ["error"]


async def test_a_failing_model_is_a_500(pair):
    async def fail(event):
        raise JudgingError("The model failed.")

    pair.second.moderate = fail
    reply = await pair.ask("POST", "/v1/moderate", json=event())
    assert reply == (500, {"error": "The model failed."})


async def test_any_id_reaches_its_owner(pair):
    for player_id in HOSTILE_IDS:
        pair.records += history(player_id, 1, 2)
    for worker in (pair.first, pair.second):
        pair.url = worker.url
        for player_id in HOSTILE_IDS:
            week = await pair.get(f"{player_path(player_id)}/propensity")
            trend = await pair.get("/v1/propensity/trend", params={"player_id": player_id})
            page = await pair.get("/v1/verdicts", params={"player_id": player_id})
            assert (week["player_id"], week["messages"]) == (player_id, 2)
            assert [one["messages"] for one in trend["weeks"]] == [0, 0, 0, 0, 2]
            assert [case["verdict"]["player_id"] for case in page["cases"]] == [player_id]


async def test_earlier_weeks_go_back_as_far_as_they_are_kept(pair):
    then = now_ms() - 4 * WEEK_MS
    pair.records += history(OTHER, 1, 4, sent_at=then)
    path = f"/v1/players/{OTHER}/propensity"
    assert (await pair.get(path))["propensity"] is None
    assert (await pair.get(f"{path}?weeks_ago=4"))["propensity"] == 0.25
    assert (await pair.get(f"{path}?until={then + 3_600_000}"))["propensity"] == 0.25
    for target in (path, "/v1/propensity", "/v1/propensity/summary"):
        status, body = await pair.ask("GET", f"{target}?until={then - 3_600_000}")
        assert status == 400 and "5 weeks that are kept" in body["error"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("/v1/players/%FF/propensity", "UTF-8"),
        (f"/v1/players/{'x' * 257}/propensity", "256"),
        ("/v1/verdicts?player=a", "player"),
        ("/v1/verdicts?state=open", "pending"),
        ("/v1/propensity?limit=0", "limit"),
        ("/v1/propensity?category=threats", "threat"),
        ("/v1/propensity?format=csv&category=hate", "every player"),
    ],
)
async def test_a_bad_query_is_refused_with_its_cause(pair, target, cause):
    status, body = await pair.ask("GET", target)
    assert status == 400 and cause in body["error"]


@pytest.mark.parametrize("limit", [1, 7, 30, 31])
async def test_pages_hold_every_case_once_newest_first(pair, limit):
    pair.records += [verdict(f"p{n % 9}", n, True, judged_at=now_ms() + n) for n in range(30)]
    seen, query = [], {"limit": limit}
    while True:
        page = await pair.get("/v1/verdicts", params=query)
        assert page["cases"]
        seen += [int(case["verdict"]["message_id"]) for case in page["cases"]]
        if not page["next"]:
            break
        query["before"] = page["next"]
    assert seen == list(reversed(range(30)))


async def test_a_correction_records_who_made_it(pair):
    pair.records.append(verdict(OTHER, 1, True, review=True))
    ids = {"message_id": 1, "match_id": "match", "player_id": OTHER}
    body = ids | {"toxic": False, "moderator": "kim", "note": "banter"}
    status, correction = await pair.ask("POST", "/v1/corrections", json=body)
    assert (status, correction["moderator"], pair.records[-1]) == (200, "kim", correction)
    assert (await pair.get("/v1/verdicts?state=pending"))["cases"] == []
    assert (await pair.ask("POST", "/v1/corrections", json=body | {"message_id": 2}))[0] == 404
    assert (await pair.ask("POST", "/v1/corrections", json=body | {"toxic": "no"}))[0] == 400
    assert (await pair.ask("POST", "/v1/corrections", json=ids | {"toxic": True}))[0] == 400


async def test_a_decision_is_refused_once_its_line_is_edited_into_a_worse_one(pair):
    seen = verdict(OTHER, 1, True, revision=1, judged_at=now_ms() - 9)
    pair.records += [seen, worse := verdict(OTHER, 1, True, revision=2, offences=["threat"])]
    body = {"message_id": 1, "match_id": "match", "player_id": OTHER, "toxic": False}
    for shown, status in ((seen, 409), (worse, 200)):
        decision = body | {"moderator": "kim", "replaces": None, "judged_at": shown["judged_at"]}
        assert (await pair.ask("POST", "/v1/corrections", json=decision))[0] == status


async def test_a_decision_replaces_only_the_one_that_its_moderator_saw(pair):
    pair.records.append(verdict(OTHER, 1, True, review=True))

    def decide(moderator, toxic, **more):
        ids = {"message_id": 1, "match_id": "match", "player_id": OTHER}
        body = ids | {"toxic": toxic, "moderator": moderator} | more
        return pair.ask("POST", "/v1/corrections", json=body)

    both = await asyncio.gather(
        decide("kim", False, replaces=None), decide("lee", True, replaces=None)
    )
    (_, first), (refusal, _) = sorted(both, key=lambda reply: reply[0])
    assert refusal == 409
    assert await decide(first["moderator"], first["toxic"], replaces=None) == (200, first)
    assert (await decide("max", True, replaces=first["corrected_at"]))[0] == 200
    assert (await decide("ned", True, replaces=first["corrected_at"]))[0] == 409
    assert (await decide("ole", True))[0] == 200
    (case,) = (await pair.get("/v1/verdicts"))["cases"]
    assert [each["moderator"] for each in case["history"]] == [first["moderator"], "max"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"step": "mute"}, "minutes"),
        ({"step": "warn", "minutes": 5}, "minutes"),
        ({"step": "ban", "days": 5}, "days"),
        ({"step": "ban", "moderator": None}, "moderator"),
    ],
)
async def test_an_unclear_sanction_is_refused(pair, fields, cause):
    body = {"player_id": OTHER, "moderator": "kim"} | fields
    status, reply = await pair.ask("POST", "/v1/sanctions", json=body)
    assert status == 400 and cause in reply["error"]


async def test_an_erasure_is_done_only_when_every_worker_has_finished(pair, monkeypatch):
    monkeypatch.setattr(players, "ERASURE_WAIT_S", 0.2)
    pair.second.erasing = True
    async with pair.request("DELETE", player_path("..")) as response:
        assert response.status == 202
        location = response.headers["Location"]
    assert not (await pair.get(location))["done"]
    pair.second.erasing = False
    assert (await pair.get(location))["done"]
    status, progress = await pair.ask("DELETE", player_path("a/b"))
    assert (status, progress["done"], pair.records[-1]["player_id"]) == (200, True, "a/b")


def test_every_reference_in_the_openapi_document_resolves():
    document = openapi()
    names = {part.split('"')[0] for part in json.dumps(document).split("#/components/schemas/")[1:]}
    assert names == set(document["components"]["schemas"])
