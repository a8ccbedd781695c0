"""Sanctions, reports and a player's data, on real workers."""

import json
import sys

from stream_app.local.child import Child
from tests.support.cluster import INSULT, ROOT, THREATS, event, eventually
from tests.support.commands import run


def published(deployment, player_id="p"):
    records = (each for each in deployment.read("sanctions") if each["player_id"] == player_id)
    return [(each["kind"], each["step"]) for each in records]


def threats(**ids):
    return [event(n, text, **ids) for n, text in enumerate(THREATS)]


def test_three_threats_bring_one_mute_through_a_kill_and_a_replay(deployment, broker, tmp_path):
    worker = deployment.start_worker()
    worker.inject("sanctions-are-slow")
    deployment.publish([*threats(), event("stray", INSULT, player_id="q")])
    worker.wait_for("sanctions-are-slow")
    worker.kill(wipe=True)
    worker.heal("sanctions-are-slow")
    deployment.publish(threats())
    worker.start()
    deployment.settle()
    eventually(lambda: len(published(deployment)) >= 2, "the sanctions")

    warning, mute = deployment.read("sanctions")
    assert (warning["step"], mute["step"]) == ("warn", "mute")
    assert [each["text"] for each in mute["messages"]] == list(THREATS)
    assert worker.ask("/v1/players/p/standing")["sanction"] == mute
    assert worker.ask("/v1/players/q/standing")["sanction"] is None

    command = [
        sys.executable,
        ROOT / "examples/enforcer.py",
        broker.address,
        deployment.topic("sanctions"),
    ]
    backend = Child(command, tmp_path / "backend.log")
    try:
        eventually(lambda: "sanction mute: 'p' is silenced" in backend.output(), "the mute")
        worker.ask("/v1/corrections", threats()[0] | {"toxic": False, "moderator": "kim"})
        eventually(lambda: "lift mute: 'p' may speak" in backend.output(), "the lift")
        ban = {"player_id": "p", "step": "ban", "moderator": "kim", "sanction_id": "b"}
        assert worker.ask("/v1/sanctions", ban) == worker.ask("/v1/sanctions", ban)
        eventually(lambda: "sanction ban: 'p' is silenced" in backend.output(), "the ban")
        worker = deployment.rebuilt()
        assert worker.ask("/v1/players/p/standing")["sanction"]["sanction_id"] == "b"
        assert worker.ask("/v1/lifts", ban) == worker.ask("/v1/lifts", ban)
        eventually(lambda: "lift ban: 'p' may speak" in backend.output(), "the ban's lift")
    finally:
        backend.kill()
    assert published(deployment)[2:] == [("lift", "mute"), ("sanction", "ban"), ("lift", "ban")]


def test_reports_merge_sanction_nobody_and_become_labels(shared):
    worker, ids = shared.workers[0], {"match_id": "reported", "game": "go"}
    said = [("ana", "good luck all"), ("bo", "nice farm, for a beginner"), ("bo", "push mid")]
    for n, (player_id, text) in enumerate(said):
        worker.ask("/v1/moderate", event(n, text, player_id=player_id, **ids))
    worker.ask("/v1/moderate", event(9, "psst", player_id="ana", recipient_id="cy", **ids))

    def report(reporter_id, **more):
        worker.ask("/v1/reports", {"reporter_id": reporter_id, "player_id": "bo", **ids, **more})
        shared.settle()
        return worker.cases("&match_id=reported&category=reported")

    report("ana", message_id=1, note="rude")
    for reporter_id in ("ana", *(f"friend {n}" for n in range(5))):
        (case,) = report(reporter_id)
    assert (case["state"], case["verdict"]["message_id"], len(case["reports"])) == (
        "pending",
        "1",
        6,
    )
    assert [(line["player_id"], line["text"]) for line in case["lines"]] == said
    assert case["reports"][0]["note"] == "rude"
    assert worker.ask("/v1/players/bo/standing")["points"] == 0

    for message_id, toxic in ((1, True), (2, False)):
        decision = {"message_id": message_id, "player_id": "bo", "toxic": toxic, "moderator": "kim"}
        worker.ask("/v1/corrections", decision | ids)
    assert [each["state"] for each in report("ana")] == ["overturned"]
    assert worker.ask("/v1/players/bo/standing")["points"] == 3
    labels = map(json.loads, run("labels", "--url", worker.url).stdout.splitlines())
    assert [(row["text"], row["label"]) for row in labels] == list(
        zip(dict.fromkeys(t for _, t in said), (None, 1, 0), strict=True)
    )

    worker.ask("/v1/moderate", event(3, "still here", player_id="bo", **ids))
    assert "pending" in [each["state"] for each in report("ana")]
    worker.ask("/v1/players/ana", method="DELETE")
    assert '"ana"' not in json.dumps(worker.cases())
    unknown = {"reporter_id": "cy", "player_id": "silent", **ids}
    assert worker.request("/v1/reports", unknown)[0] == 404


def test_a_player_s_data_holds_all_of_theirs_and_nothing_of_others(shared):
    worker, own = shared.workers[0], {"match_id": "data", "player_id": "dee"}
    other = {"match_id": "data", "player_id": "someone-else"}
    lines = [event("a", "my quoted line", **own), event("b", INSULT, **other), *threats(**own)]
    for each in [*lines, event("c", "only context", **own | {"match_id": "quiet"})]:
        worker.ask("/v1/moderate", each)
    worker.ask("/v1/reports", {**other, "reporter_id": "dee", "note": "my complaint"})
    worker.ask("/v1/reports", {**own, "reporter_id": "someone-else", "note": "their complaint"})
    worker.ask(
        "/v1/corrections", lines[2] | {"toxic": True, "moderator": "kimberly", "note": "sure"}
    )
    shared.settle()

    result = run("data", "dee", "--url", worker.url)
    data = json.loads(result.stdout)
    assert (len(data["messages"]), len(data["cases"]), len(data["sanctions"])) == (5, 3, 2)
    assert {line["text"] for line in data["lines"]} == {"my quoted line", "only context", *THREATS}
    assert [report["note"] for report in data["reports_made"]] == ["my complaint"]
    for foreign in ("someone-else", "idiot", "their complaint", "kimberly"):
        assert foreign not in result.stdout

    run("erase", "dee", "--url", worker.url)
    data = worker.ask("/v1/players/dee/data")
    assert data["erased_at"] and not any(
        data[part] for part in data if isinstance(data[part], list)
    )
