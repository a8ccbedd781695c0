"""One test for each way in which stock Faust loses or doubles data.

`python -m tests.support.without_fix` shows that each fails without its fix.
"""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import confluent_kafka as ck
from confluent_kafka.admin import NewPartitions

from stream_app.clock import now_ms
from stream_app.ledger.players import PlayerShard
from tests.support.cluster import INSULT, POISON, conversation, event, eventually

# Long enough for a wrong commit to have happened: the workers commit every second.
COMMITS = 2.5


def test_reading_every_topic_again_changes_no_count(deployment):
    worker = deployment.start_worker()
    events = conversation(600)
    deployment.publish(events)
    deployment.settle()
    first = deployment.verdicts()
    assert worker.stop() == 0
    topics = (deployment.chat, deployment.topic("admitted"), deployment.topic("verdicts"))
    start = [ck.TopicPartition(topic, partition, 0) for topic in topics for partition in (0, 1)]
    rewind = ck.ConsumerGroupTopicPartitions(deployment.prefix, start)
    deployment.admin.alter_consumer_group_offsets([rewind])[deployment.prefix].result()

    deployment.assert_exact(events, worker.start())

    again = deployment.read("verdicts")
    assert len(again) == 3 * len(events)
    for verdict in again:
        assert {**verdict, "judged_at": 0} == {**first[verdict["message_id"]], "judged_at": 0}


def test_a_retried_send_is_stored_once(deployment):
    worker = deployment.start_worker()
    deployment.publish([event("first")])
    deployment.settle()
    worker.inject("response-is-lost")
    deployment.publish([event("second")])
    worker.wait_for("response-is-lost")
    deployment.settle()
    assert [v["message_id"] for v in deployment.read("verdicts")] == ["first", "second"]


def test_a_broken_model_ends_the_worker_and_loses_nothing(deployment):
    worker = deployment.start_worker()
    worker.inject("model-fails")
    events = conversation(50)
    deployment.publish(events)

    assert worker.exit_status() == 1
    assert "the model fails on a harmless line" in worker.child.output()
    assert deployment.read("verdicts") == deployment.read("dead-letters") == []
    worker.heal("model-fails")
    deployment.assert_exact(events, worker.start())


def test_a_line_that_breaks_the_model_is_a_dead_letter_and_no_context(deployment):
    worker = deployment.start_worker()
    worker.inject("poison")
    worker.inject("model-fails-once")
    events = [event(1), event(2, POISON), event(3, INSULT)]
    deployment.publish(events)

    deployment.assert_exact([events[0], events[2]], worker)
    (letter,) = deployment.read("dead-letters")
    assert (letter["message_id"], letter["topic"], letter["offset"]) == ("2", deployment.chat, 1)
    assert "injected failure" in letter["reason"]
    context = deployment.verdicts()["3"]["evidence"]["context"]
    assert [line["message_id"] for line in context] == ["1"]
    status, _ = worker.request("/v1/moderate", event(4, POISON))
    assert status >= 400
    assert POISON not in worker.child.output()


def test_a_commit_never_passes_an_unfinished_record(deployment):
    worker = deployment.start_worker()
    worker.inject("model-hangs")
    events = conversation(200)
    deployment.publish(events[:100])
    worker.wait_for("model-hangs")
    deployment.publish(events[100:])
    time.sleep(COMMITS)

    assert sum(deployment.committed(deployment.topic("admitted")).values()) == 0
    worker.heal("model-hangs")
    deployment.assert_exact(events, worker)


def test_a_stuck_worker_says_so_and_exits(deployment):
    worker = deployment.start_worker("--stall-timeout", "5")
    worker.inject("model-hangs")
    assert worker.request("/v1/moderate", event(1, INSULT))[0] == 503

    eventually(lambda: worker.request("/healthz")[0] == 503, "the health check to fail")
    assert worker.exit_status() == 1
    assert "has not been finished" in worker.child.output()


def test_a_worker_whose_loop_is_blocked_exits(deployment):
    worker = deployment.start_worker("--stall-timeout", "3")
    worker.inject("loop-is-blocked")
    deployment.publish([event(1)])

    assert worker.exit_status() == 1
    assert "in deliver" in worker.child.output()


def test_a_commit_waits_for_the_deferred_lines(deployment):
    worker = deployment.start_worker()
    worker.inject("lines-are-slow")
    deployment.publish([event(1)])
    eventually(deployment.verdicts, "the verdict, which waits for no line")
    time.sleep(COMMITS)
    assert sum(deployment.committed(deployment.topic("admitted")).values()) == 0
    worker.heal("lines-are-slow")
    deployment.settle()
    worker.kill(wipe=True)
    deployment.publish([event(2, INSULT)])

    worker.start()
    deployment.settle()
    context = deployment.verdicts()["2"]["evidence"]["context"]
    assert [line["message_id"] for line in context] == ["1"]


def test_a_rebalance_during_a_commit_repeats_no_verdict(deployment):
    first = deployment.start_worker()
    first.inject("commit-is-slow")
    events = conversation(40)
    deployment.publish(events[:20])
    first.wait_for("commit-is-slow")
    deployment.publish(events[20:])
    eventually(lambda: len(deployment.verdicts()) == len(events))
    second = deployment.start_worker(wait=False)
    eventually(lambda: first.request("/readyz")[0] == 503, "the rebalance to begin")
    first.heal("commit-is-slow")

    deployment.assert_exact(events, second)
    assert len(deployment.read("verdicts")) == len(events)


def test_a_steady_load_is_fetched_a_batch_at_a_time(deployment):
    worker = deployment.start_worker()
    worker.inject("fetches-wait-long")
    worker.inject("model-hangs")
    events = [event(n) for n in range(4)]
    deployment.publish(events[:1])
    worker.wait_for("model-hangs")
    for line in events[1:]:
        deployment.publish([line])
        time.sleep(0.3)
    worker.heal("model-hangs")

    deployment.assert_exact(events, worker)
    assert [len(parcel["events"]) for parcel in deployment.read("admitted")] == [1, 3]


def test_workers_join_and_leave_during_slow_recoveries(deployment):
    first, second = deployment.worker(), deployment.worker()
    first.inject("recovery-is-slow")
    second.inject("recovery-is-slow")
    events = []

    def publish_until(condition):
        def step():
            more = conversation(20, start=len(events))
            deployment.publish(more)
            events.extend(more)
            return condition()

        eventually(step)

    def is_ready(worker):
        return worker.request("/readyz")[0] == 200

    deployment.create_topic(deployment.chat, 2)
    for worker in (first, second):
        worker.start(wait=False)
        publish_until(lambda worker=worker: is_ready(worker))
    first.child.process.terminate()
    publish_until(lambda: not first.child.running and is_ready(second))

    deployment.assert_exact(events, second)
    assert first.child.process.returncode == 0


def test_offsets_wait_for_their_table_writes(deployment):
    worker = deployment.start_worker()
    worker.inject("counts-are-slow")
    events = conversation(100)
    deployment.publish(events)
    worker.wait_for("counts-are-slow")
    time.sleep(COMMITS)

    assert sum(deployment.committed(deployment.topic("verdicts")).values()) == 0
    worker.heal("counts-are-slow")
    deployment.assert_exact(events, worker)


def test_a_kill_between_the_writes_loses_no_count(deployment):
    worker = deployment.start_worker()
    worker.inject("counts-are-slow")
    events = conversation(100)
    deployment.publish(events)
    worker.wait_for("counts-are-slow")
    worker.kill()
    worker.heal("counts-are-slow")

    deployment.assert_exact(events, worker.start())
    deployment.assert_exact(events, deployment.rebuilt())


def test_a_frozen_worker_overwrites_nothing(deployment):
    frozen = deployment.start_worker()
    frozen.inject("counts-are-slow")
    offence = event(1, INSULT)
    deployment.publish([offence])
    frozen.wait_for("counts-are-slow")
    frozen.freeze()
    successor = deployment.start_worker()
    deployment.settle()
    ids = {name: offence[name] for name in ("message_id", "match_id", "player_id")}
    successor.ask("/v1/corrections", {**ids, "toxic": False, "moderator": "mod"})
    written = deployment.ends(deployment.topic("players-changelog"))

    frozen.heal("counts-are-slow")
    frozen.thaw()

    assert frozen.exit_status() == 1
    assert "dropped from its group" in frozen.child.output()
    assert deployment.ends(deployment.topic("players-changelog")) == written
    assert deployment.rebuilt().propensity("p")["toxic_messages"] == 0


def test_another_worker_takes_over_from_a_killed_one(deployment):
    killed, other = deployment.start_worker(wait=False), deployment.start_worker(wait=False)
    killed.wait_ready(), other.wait_ready()
    events = conversation(400)
    deployment.publish(events[:200])
    deployment.settle()
    killed.kill()
    deployment.publish(events[200:])

    # Faust's own session lasts 60 s. The fault run measures the real time.
    deployment.settle(seconds=45)
    deployment.assert_exact(events, other)


def test_a_standby_follows_the_owner_s_tables(deployment, tmp_path):
    deployment.start_worker()
    events = conversation(400)
    deployment.publish(events[:200])
    standby = deployment.start_worker()
    deployment.publish(events[200:])
    deployment.settle()

    def messages_on_disk():
        """Of a copy of its files, since the worker holds their lock."""
        standby.freeze()
        copy = shutil.copytree(standby.data_dir, tempfile.mkdtemp(dir=tmp_path), dirs_exist_ok=True)
        standby.thaw()
        shards = [PlayerShard(path) for path in Path(copy).rglob("players-*.db")]
        return sum(len(step) for shard in shards for step in shard.steps(b"message/"))

    eventually(lambda: messages_on_disk() == len(events), "the standby to catch up")
    assert "Ready, with partitions [0, 1]" not in standby.child.output()


def test_any_worker_answers_for_any_player(deployment):
    former = deployment.start_worker("--standbys", "0")
    events = conversation(400)
    deployment.publish(events[:200])
    deployment.settle()
    joined = deployment.start_worker("--standbys", "0")
    deployment.publish(events[200:])
    deployment.settle()

    for player_id, counts in deployment.recount().items():
        for worker in (former, joined):
            assert worker.propensity(player_id).items() >= counts.items()
    for worker in (former, joined):
        assert 'matchwarden_verdicts_total{action="allow"} 0.0' not in worker.ask("/metrics")


def test_recovery_ends_when_the_changelog_ends_in_no_record(deployment):
    worker = deployment.start_worker()
    events = conversation(60)
    deployment.publish(events)
    deployment.settle()
    # A transaction's marker takes an offset and yields no record, as a compacted one does.
    producer = deployment.producer(**{"transactional.id": deployment.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(deployment.topic("players-changelog"), None, b"message/gone", partition=0)
    producer.commit_transaction()
    assert worker.stop() == 0

    deployment.assert_exact(events, deployment.rebuilt())


def test_a_row_of_a_newer_format_ends_the_worker(deployment):
    worker = deployment.start_worker()
    worker.stop()
    producer = deployment.producer()
    producer.produce(deployment.topic("players-changelog"), b"[99]", b"message/new", partition=0)
    producer.flush()

    assert worker.start(wait=False).exit_status() == 1
    assert "format version 99" in worker.child.output()


def test_an_old_copy_of_a_table_is_rebuilt(deployment):
    worker = deployment.start_worker()
    worker.stop()
    copies = list(worker.data_dir.rglob("*.db"))
    assert len(copies) == 4
    for copy in copies:
        (copy / "old").touch()
    two_days_ago = now_ms() / 1000 - 2 * 86_400
    os.utime(copies[0], (two_days_ago, two_days_ago))

    worker.start()

    assert [(copy / "old").exists() for copy in copies] == [False, True, True, True]


def test_a_grown_topic_of_ours_ends_the_worker(deployment):
    worker = deployment.start_worker()
    eventually(lambda: all(deployment.ends(deployment.topic("players-changelog")).values()))
    names = ("admitted", "verdicts", "contexts-changelog", "players-changelog")
    grown = deployment.admin.create_partitions(
        [NewPartitions(deployment.topic(n), 3) for n in names]
    )
    for future in grown.values():
        future.result()

    assert worker.exit_status() == 1
    assert "went from 2 partitions to 3" in worker.child.output()
    assert worker.start("--partitions", "3", wait=False).exit_status() == 1
    last_line = json.loads(worker.child.output().splitlines()[-1])
    assert "written with 2 partitions" in last_line["message"]
