"""Upgrading a deployment that the release of format version 1 wrote."""

import io
import subprocess
import tarfile

import pytest

from stream_app.clock import now_ms
from stream_app.contract.propensity import HOUR_MS
from stream_app.kafka.rows import decode
from stream_app.ledger.tallies import TALLY, TallyRow
from tests.support.cluster import INSULT, ROOT, conversation, event, eventually

RELEASE = "beaf232"
SECRET = "my cat is called marmalade"
OLD_CHANGELOGS = ("contexts-changelog", "players-changelog")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return {"source": folder, "faulty": False}


def stored(worker):
    """All that the release's routes show of the ledger."""
    cases = [{k: case[k] for k in ("verdict", "correction", "state")} for case in worker.cases()]
    for verdict in filter(None, (case["verdict"] for case in cases)):
        verdict.setdefault("language", None)
    weeks = [worker.counts(f"&weeks_ago={ago}") for ago in range(4)]
    return weeks, sorted(cases, key=str)


def old_topics(deployment):
    return deployment.admin.list_topics().topics.keys() & map(deployment.topic, OLD_CHANGELOGS)


@pytest.fixture
def old(deployment, release):
    """A worker of the release, and the chat that it has judged, corrected and erased."""
    worker, now = deployment.start_worker(**release), now_ms()
    events = [
        {**line, "sent_at": now - (600 - n) * HOUR_MS // 60, "game": ("dota", None)[n % 2]}
        for n, line in enumerate(conversation(600))
    ]
    events += [event(f"{n}h", INSULT, sent_at=now - n * 25 * HOUR_MS) for n in range(1, 25)]
    events += [event("a", SECRET, player_id="gone"), event("b", INSULT), event("c", "你好世界")]
    deployment.publish(events)
    group, deployment.ledger_group = deployment.ledger_group, deployment.prefix
    deployment.settle()
    for line, toxic in [(events[0], False), (events[1], True), (events[3], True)]:
        worker.ask("/v1/corrections", {**line, "toxic": toxic, "moderator": "kim", "note": "why"})
    worker.ask("/v1/players/gone", method="DELETE")
    deployment.settle()
    deployment.ledger_group = group
    return worker, events


def test_everything_survives_a_migration_that_is_killed_at_every_step(deployment, old):
    worker, events = old
    before = stored(worker)
    assert worker.stop() == 0
    (old_copy,) = worker.data_dir.glob(f"{deployment.prefix}-*")

    # With two partitions, these fall before a partition's rows, after them, and in the next one.
    for role, transactions in [("judging", 1), ("ledger", 0), ("ledger", 1), ("ledger", 3)]:
        (worker.folder / f"kill-{role}-migration").write_text(str(transactions))
        assert worker.start(wait=False).exit_status() == -9
        assert deployment.topic(OLD_CHANGELOGS[role == "ledger"]) in old_topics(deployment)
    worker.start()

    assert stored(worker) == before
    assert not old_topics(deployment) and not old_copy.exists()
    rows = deployment.rows("ledger").items()
    tallies = [decode(value, TallyRow) for (_, key), value in rows if key.startswith(TALLY)]
    assert sum(len(tally.marks) for tally in tallies if tally.game == "dota") == 300

    deployment.publish(events)
    deployment.settle()
    assert stored(worker) == stored(deployment.rebuilt()) == before
    deployment.publish([event("d", INSULT)])
    deployment.settle()
    context = deployment.verdicts()["d"]["evidence"]["context"]
    assert [line["message_id"] for line in context] == ["b", "c"]


def test_two_empty_workers_take_over_from_a_killed_one(deployment, old):
    worker, events = old
    more = conversation(3000, start=1000)
    deployment.publish(more)
    worker.kill()

    workers = [deployment.start_worker(wait=False) for _ in range(2)]

    deployment.settle()
    for each in workers:
        assert each.wait_ready().counts() == deployment.recount()
    assert {line["message_id"] for line in events + more} == deployment.verdicts().keys()
    eventually(lambda: not old_topics(deployment), "the old changelogs to be deleted")


def test_a_running_worker_of_the_release_is_left_alone(deployment, release):
    running = deployment.start_worker(**release)

    new = deployment.start_worker(wait=False)

    assert new.exit_status() == 1
    assert "Stop them all first" in new.child.output()
    assert running.ask("/v1/moderate", event(1, INSULT))["toxic"]
