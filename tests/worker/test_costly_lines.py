"""Long lines and floods cost their own senders, and no other match."""

import pytest

from stream_app.clock import now_ms
from tests.support.cluster import INSULT, event, eventually

LONG = f"{'push mid now ' * 700}{INSULT}"


@pytest.mark.parametrize("end", ["heal", "kill"])
def test_other_lines_pass_a_long_one_which_is_still_judged_whole(deployment, end):
    worker = deployment.start_worker()
    worker.inject("long-lines-hang")
    events = [event("before"), event("long", LONG), event("after", INSULT), event("asked")]
    deployment.publish(events[:3])
    worker.wait_for("long-lines-hang")
    worker.ask("/v1/moderate", events[3])

    eventually(lambda: deployment.verdicts().keys() == {"before", "after", "asked"}, "the others")
    assert worker.metric("matchwarden_long_lines") == 1
    if end == "kill":
        eventually(lambda: any(b"long/" in key for _, key in deployment.rows("judging")), "its row")
        worker.kill(wipe=True)
    worker.heal("long-lines-hang")
    deployment.assert_exact(events, worker.start() if end == "kill" else worker)
    verdicts = deployment.verdicts()
    for name, context in (("long", ["before"]), ("after", ["before", "long"])):
        assert [line["message_id"] for line in verdicts[name]["evidence"]["context"]] == context
    assert worker.ask("/v1/moderate", event("by request", LONG, match_id="other"))["toxic"]


def test_an_erasure_reaches_long_lines_that_wait(deployment):
    worker = deployment.start_worker()
    worker.inject("long-lines-hang")
    deployment.publish([event(1, f"{LONG} marmalade", player_id="gone"), event(2, LONG)])
    worker.wait_for("long-lines-hang")

    assert worker.ask("/v1/players/gone", method="DELETE")["done"]

    assert not any(b"marmalade" in row for row in deployment.rows("judging").values())
    worker.heal("long-lines-hang")
    eventually(lambda: len(deployment.verdicts()) == 2, "both verdicts")
    assert deployment.verdicts()["1"]["erased"]
    assert deployment.verdicts()["2"]["evidence"]["context"] == []


@pytest.mark.parametrize(
    ("text", "gap_ms", "judged"), [(LONG, 200, 4), ("line", 50, 20)], ids=["text", "lines"]
)
def test_a_sender_past_the_rate_is_blocked_unread_until_they_pause(shared, text, gap_ms, judged):
    own, start = {"match_id": f"flood {gap_ms}"}, now_ms() - 60_000
    times = [start + n * gap_ms for n in range(30)] + [start + 20_000]
    flood = [event(n, f"{text} {n}", sent_at=at, **own) for n, at in enumerate(times)]
    other = event("other", sent_at=times[29], player_id="q", **own)
    shared.publish([*flood[:30], other, flood[30]])
    shared.settle()

    verdicts = [v for v in shared.read("verdicts") if v["match_id"] == own["match_id"]]
    refused = [v for v in verdicts if "rate_limit" in v["reasons"]]
    assert [int(v["message_id"]) for v in refused] == list(range(judged, 30))
    assert {(v["action"], v["masked_text"], v["toxic"]) for v in refused} == {("block", "", False)}


def test_senders_who_crowd_each_other_out_of_the_context_are_still_too_fast(shared):
    own, start = {"match_id": "two floods"}, now_ms() - 60_000
    shared.publish(
        [
            event(n, f"line {n}", sent_at=start + n * 25, player_id="pq"[n % 2], **own)
            for n in range(40)
        ]
    )
    shared.settle()
    verdicts = [v for v in shared.read("verdicts") if v["match_id"] == own["match_id"]]
    refused = {int(v["message_id"]) for v in verdicts if "rate_limit" in v["reasons"]}
    assert refused == set(range(24, 40))
