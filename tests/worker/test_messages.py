"""What becomes of each message: verdicts, repeats, times and bad records."""

import base64
import json

import msgspec
import pytest

from stream_app.chatlogs.contexts import utterances
from stream_app.clock import now_ms
from stream_app.contract.events import parse_event
from stream_app.contract.propensity import HOUR_MS
from stream_app.kafka.topics import key_hash
from stream_app.moderation.context import KEPT_LINES
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from tests.support.cluster import INSULT, THREATS, conversation, event, eventually
from tests.support.memory_worker import verdict as made_up_verdict

DAY_MS = 24 * HOUR_MS


@pytest.fixture
def own(request):
    """A match and a player that no other test of the shared worker uses."""
    return {"match_id": request.node.name, "player_id": request.node.name}


def verdicts_of(shared, own):
    shared.settle()
    return [v for v in shared.read("verdicts") if v["player_id"] == own["player_id"]]


def test_the_stream_agrees_with_offline_moderation(shared):
    texts = ["gg ez", INSULT, "you", "are", "trash", "", "ладно гг", "nice 👍", "wtf", "ez"]
    events = [
        {
            **line,
            "text": texts[n * 7 % 10],
            "team": n // 20 % 2,
            "channel": (None, "all", "team", "whisper")[n // 40 % 4],
            "sent_at": line["sent_at"] - n % 7,
        }
        for n, line in enumerate(conversation(1500))
    ]
    shared.publish(events)
    shared.settle()

    offline = utterances(parse_event(line) for line in events)
    expected = load_moderator(ModeratorSettings()).judge(list(offline), 0)
    expected = json.loads(msgspec.json.encode(expected))
    streamed = shared.verdicts()
    assert any(verdict["toxic"] for verdict in expected)
    for verdict in expected:
        found = streamed[verdict["message_id"]]
        assert found["toxicity"] == pytest.approx(verdict["toxicity"], abs=1e-3)
        for field in ("toxic", "action", "masked_text", "evidence", "context_dependent"):
            assert found.get(field) == verdict.get(field)
    assert shared.workers[0].counts() == shared.recount()


def test_a_repeat_counts_once_and_is_no_repeated_taunt(shared, own):
    taunt, insult = event(1, "gg ez", **own), event(2, INSULT, **own)
    later = {"sent_at": taunt["sent_at"] + 60_000}
    shared.publish([taunt, taunt, {**taunt, **later}, insult, {**insult, **later}])

    verdicts = verdicts_of(shared, own)
    assert [v["toxic"] for v in verdicts] == [False, False, False, True, True]
    assert [line["message_id"] for line in verdicts[-1]["evidence"]["context"]] == ["1"]
    propensity = shared.workers[0].propensity(own["player_id"])
    assert (propensity["messages"], propensity["toxic_messages"]) == (2, 1)


def test_a_repeat_with_other_text_is_an_edit_and_counts_once_as_the_worst(shared, own):
    shared.publish([event(1, text, **own) for text in ("good luck all", THREATS[0], INSULT, "gg")])

    assert [v["toxic"] for v in verdicts_of(shared, own)] == [False, True, True, False]
    week = shared.workers[0].propensity(own["player_id"])
    assert (week["messages"], week["toxic_messages"], week["categories"]["threat"]) == (1, 1, 1)
    (case,) = shared.workers[0].cases(f"&player_id={own['player_id']}&state=pending")
    assert case["verdict"]["evidence"]["text"] == THREATS[0]
    assert shared.workers[0].counts() == shared.recount()


def test_a_repeat_from_long_ago_in_a_lobby_extends_no_context(shared, own):
    old = event("old", "gg ez", **own)
    filler = [event(n, **own) for n in range(2 * KEPT_LINES)]
    shared.publish([old, *filler, {**old, "sent_at": now_ms()}, event("last", INSULT, **own)])

    context = verdicts_of(shared, own)[-1]["evidence"]["context"]
    assert context[-1]["message_id"] == filler[-1]["message_id"]


def test_the_same_ids_in_another_game_are_another_message(shared, own):
    shared.publish([event(1, INSULT, game=game, **own) for game in ("chess", "go", None)])

    assert [v["evidence"]["context"] for v in verdicts_of(shared, own)] == [[], [], []]
    assert shared.workers[0].propensity(own["player_id"])["toxic_messages"] == 3


def test_each_message_counts_in_its_own_week_whatever_the_clock(shared, own):
    now = now_ms()
    stamps = {
        "now": now,
        "in seconds": now // 1000,
        "late": now - 10 * DAY_MS,
        "wrong clock": now + 3650 * DAY_MS,
        "ancient": now - 3650 * DAY_MS,
    }
    shared.publish([event(name, INSULT, sent_at=at, **own) for name, at in stamps.items()])
    shared.publish([event("ancient", INSULT, **own)])
    shared.settle()

    def offences(until):
        return shared.workers[0].propensity(own["player_id"], f"?until={until}")["toxic_messages"]

    assert offences(now_ms()) == 3
    assert offences(now - 7 * DAY_MS) == 1
    assert offences(now - 20 * DAY_MS) == 0
    assert shared.workers[0].propensity(own["player_id"])["as_of"] >= now


def test_bad_records_become_dead_letters_and_their_neighbours_go_on(shared, own):
    def broken(**fields):
        return json.dumps({**event("bad", **own), **fields}).encode()

    bad = {
        b"hello": "Invalid JSON",
        b"": "Invalid JSON",
        None: "null",
        b"[1]": "should be an object",
        broken(text="X").replace(b"X", b"\xff\xfe"): "Invalid JSON",
        broken(text="\ud83d"): "Invalid JSON",
        broken(text=None): "text: Input should be a valid string",
        broken(player_id=1.5): "player_id",
        broken(text="a" * 10_001): "text: String should have at most 10000",
        broken(message_id="m" * 257): "message_id",
        broken(sent_at=1234): "sent_at",
        b"[" * 100_000: "recursion limit",
        b"x" * 1_048_400: "Invalid JSON",
    }
    good = [event(n, **own) for n in range(len(bad))]
    good.append(event("longest", "\x01😀" * 5000, **own))
    for record, neighbour in zip([*bad, b"{}"], good, strict=True):
        shared.publish([record, neighbour], partition=0)

    assert len(verdicts_of(shared, own)) == len(good)
    letters = shared.read("dead-letters")[: len(bad)]
    for (record, cause), letter in zip(bad.items(), letters, strict=True):
        assert cause in letter["reason"]
        assert (letter["topic"], letter["partition"]) == (shared.chat, 0)
        original = letter["original_base64"] and base64.b64decode(letter["original_base64"])
        assert letter["truncated"] == (len(record or b"") > 1_000_000)
        assert (
            record.startswith(original)
            if letter["truncated"]
            else (original or b"") == (record or b"")
        )
    assert letters[6]["player_id"] == own["player_id"]


def test_a_stranger_s_record_on_the_verdict_topic_stops_nothing(deployment):
    worker = deployment.start_worker()
    strange = [b"hello", None, b'{"kind": 1}']
    for flaw in ({"offences": None}, {"judged_at": 1.5}, {"sent_at": -1}, {"model": "m" * 900_000}):
        strange.append(json.dumps(made_up_verdict("p", 2, True) | flaw).encode())
    partition = key_hash("p") % 2
    deployment.publish(strange, topic=deployment.topic("verdicts"), partition=partition)
    deployment.publish([event(1, INSULT)])
    deployment.settle()

    assert worker.propensity("p")["toxic_messages"] == 1
    assert len(deployment.read("dead-letters")) == len(strange)


def test_lines_expire_from_the_changelog_too(deployment):
    deployment.start_worker("--context-hours", "0.0001")
    deployment.publish(conversation(100))
    deployment.settle()

    def stored():
        return {key for _, key in deployment.rows("judging")} - {b"head"}

    assert stored()
    eventually(lambda: not stored(), "the tails and fingerprints to expire")
