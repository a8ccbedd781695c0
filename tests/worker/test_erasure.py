"""After an erasure, the player is in no table and in no new record."""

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
