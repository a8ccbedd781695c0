"""After an erasure, the player is in no table and in no new record."""

import pytest

from stream_app.clock import now_ms
from tests.support.cluster import INSULT, event, eventually

GONE = "player-who-leaves"
SECRET = "my cat is called marmalade"


def stored_bytes(deployment):
    """What compaction will leave of the changelogs."""
    rows = (deployment.rows(role).items() for role in ("judging", "ledger"))
    return b"".join(key + value for each in rows for (_, key), value in each)


def test_an_erasure_covers_a_line_that_is_not_yet_written(deployment):
    worker = deployment.start_worker()
    # No commit ends, so nothing else writes the line.
    worker.inject("commit-is-slow")
    deployment.publish([event("first")])
    worker.wait_for("commit-is-slow")
    worker.ask("/v1/moderate", event("secret", SECRET, player_id=GONE))

    worker.ask(f"/v1/players/{GONE}", method="DELETE")

    worker.heal("commit-is-slow")
    deployment.settle()
    assert SECRET.encode() not in stored_bytes(deployment)


def test_erasure_reaches_every_copy_and_outlasts_replays(deployment):
    worker = deployment.start_worker()
    events = []
    for match in range(6):
        ids = {"match_id": f"m{match}"}
        events.append(event(f"a{match}", SECRET, player_id=GONE, **ids))
        events.append(event(f"b{match}", INSULT, player_id=GONE, **ids))
        events.append(event(f"c{match}", INSULT, player_id=f"stays-{match}", **ids))
    deployment.publish(events)
    deployment.settle()
    assert SECRET.encode() in stored_bytes(deployment)

    worker.ask(f"/v1/players/{GONE}", method="DELETE")

    eventually(lambda: GONE.encode() not in stored_bytes(deployment), "the purges' own rows to go")
    assert SECRET.encode() not in stored_bytes(deployment)
    assert [r["player_id"] for r in deployment.read("verdicts") if r["kind"] == "erasure"] == [GONE]

    worker = deployment.rebuilt()
    erased_by = now_ms()
    deployment.publish([*events, event("d", INSULT, match_id="m0", player_id="stays-0")])
    deployment.publish([deployment.encode({**events[0], "sent_at": None})])
    deployment.settle()

    for name in ("admitted", "verdicts", "dead-letters"):
        new = [
            m for m in deployment.messages(deployment.topic(name)) if m.timestamp()[1] > erased_by
        ]
        assert new and not any(SECRET.encode() in m.value() for m in new)
    assert deployment.read("dead-letters")[0]["original_base64"] == ""
    resent = [r for r in deployment.read("verdicts") if r.get("erased")]
    assert [(r["action"], r["masked_text"]) for r in resent] == [("block", "")] * 12
    assert GONE.encode() not in stored_bytes(deployment)
    assert GONE not in str(worker.ask("/v1/verdicts"))
    assert worker.counts() == deployment.recount()
    assert sorted(worker.counts()) == [f"stays-{match}" for match in range(6)]

    deployment.publish([event("returned", INSULT, player_id=GONE)])
    deployment.settle()
    assert worker.propensity(GONE)["messages"] == 1


@pytest.mark.parametrize("worker_minutes", [-10, 30])
def test_an_erasure_goes_by_neither_the_worker_s_clock_nor_the_backend_s(
    deployment, worker_minutes
):
    worker = deployment.worker()
    worker.inject("clock", worker_minutes)
    worker.start()
    old = []
    for player_id, ahead in ((GONE, 0), (f"{GONE}-fast", 30_000)):
        ids = {"match_id": f"{ahead}", "sent_at": now_ms() + ahead}
        old.append(event(1, f"{INSULT}, {SECRET}", player_id=player_id, **ids))
        deployment.publish([old[-1], event(2, INSULT, **ids)])
        eventually(lambda: len(deployment.read("verdicts")) >= 2 * len(old), "the verdicts")
        assert worker.ask(f"/v1/players/{player_id}", method="DELETE")["done"]
    deployment.publish(old)
    deployment.settle()

    assert SECRET.encode() not in stored_bytes(deployment)
    # By default a week ends with the worker's hour, which a slow clock puts before these lines.
    assert list(worker.counts(f"&until={now_ms()}")) == ["p"]
    for line, ahead in zip(old, (0, 30_000), strict=True):
        new = {**line, "message_id": "new", "sent_at": now_ms() + ahead}
        assert worker.ask("/v1/moderate", new)["toxic"]
    deployment.settle()
    counts = worker.counts(f"&until={now_ms()}")
    assert len(counts) == 3 and counts == deployment.recount()


def test_an_erased_player_s_broken_records_are_not_published_again(shared):
    shared.workers[0].ask(f"/v1/players/{GONE}", method="DELETE")
    whole = shared.encode(event(1, SECRET, player_id=GONE))
    broken = [whole[:-5], b"[" + whole + b"]", whole.decode().encode("utf-16"), whole + b"\xff"]
    shared.publish([*broken, whole.replace(GONE.encode(), b"another")[:-5]], partition=0)
    shared.settle()

    originals = [letter["original_base64"] for letter in shared.read("dead-letters")]
    assert list(map(bool, originals)) == [False] * len(broken) + [True]


def test_kafka_compacts_an_erased_player_away_on_an_idle_deployment(deployment):
    worker = deployment.worker()
    worker.inject("hours-are-short")
    worker.start().ask("/v1/moderate", event(1, f"{INSULT}, {SECRET}", player_id=GONE))
    deployment.settle()
    worker.ask(f"/v1/players/{GONE}", method="DELETE")
    eventually(lambda: GONE.encode() not in stored_bytes(deployment), "the purges' own rows to go")

    def kept_by_kafka():
        topics = (deployment.topic(f"{role}-changelog") for role in ("judging", "ledger"))
        return [SECRET in str([m.value() for m in deployment.messages(each)]) for each in topics]

    assert all(kept_by_kafka())
    deployment.compact_eagerly()
    eventually(lambda: not any(kept_by_kafka()), "compaction")


def test_verdicts_go_on_through_an_erasure_of_any_length(deployment):
    worker = deployment.start_worker()
    worker.inject("ledger-purge-never-ends")
    status, progress = worker.request(f"/v1/players/{GONE}", method="DELETE")
    worker.wait_for("ledger-purge-never-ends")

    assert (status, progress["done"]) == (202, False)
    events = [event(n, INSULT) for n in range(3)]
    assert [worker.ask("/v1/moderate", each)["toxic"] for each in events] == [True] * 3
    deployment.assert_exact(events, worker)
