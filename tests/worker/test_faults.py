"""One test for each way in which stock Faust loses or doubles data.

`python -m tests.support.without_fix` shows that each fails without its fix.
"""

import itertools
import shutil
import time

import pytest
from confluent_kafka.admin import NewPartitions

from tests.support.cluster import INSULT, POISON, conversation, event, eventually


def test_reading_every_topic_again_changes_no_count(deployment):
    worker = deployment.start_worker()
    events = conversation(600)
    deployment.publish(events)
    deployment.settle()
    first = deployment.verdicts()
    assert worker.stop() == 0
    deployment.rewind(deployment.chat)

    deployment.assert_exact(events, worker.start())

    again = deployment.read("verdicts")
    assert len(again) == 2 * len(events)
    for verdict in again:
        assert {**verdict, "judged_at": 0} == {**first[verdict["message_id"]], "judged_at": 0}


def test_lost_offsets_repeat_no_verdict(deployment):
    worker = deployment.start_worker()
    events = conversation(100)
    deployment.publish(events)
    deployment.settle()
    assert worker.stop() == 0
    for name in ("admitted", "verdicts"):
        deployment.rewind(deployment.topic(name))

    deployment.assert_exact(events, worker.start())

    assert len(deployment.read("verdicts")) == len(events)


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
    # That commit covers the admitted topic too, and the round after it shows that it is over.
    chat = deployment.chat
    eventually(lambda: sum(deployment.committed(chat).values()) == 200, "the chat's commit")
    rounds = worker.commit_rounds(deployment.prefix)
    eventually(lambda: worker.commit_rounds(deployment.prefix) > rounds + 1, "two more commits")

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


def test_a_worker_whose_transaction_is_stuck_exits(deployment):
    worker = deployment.start_worker("--stall-timeout", "3")
    worker.inject("lines-are-slow")
    deployment.publish([event(1)])

    assert worker.exit_status() == 1
    assert "a transaction has not been finished" in worker.child.output()


def test_a_worker_whose_loop_is_blocked_exits(deployment):
    worker = deployment.start_worker("--stall-timeout", "3")
    worker.inject("loop-is-blocked")
    deployment.publish([event(1)])

    assert worker.exit_status() == 1
    assert "in deliver" in worker.child.output()


def test_a_line_that_was_judged_and_never_stored_is_context_after_a_kill(deployment):
    worker = deployment.start_worker()
    deployment.settle()
    worker.inject("lines-are-slow")
    deployment.publish([event(1)])
    eventually(deployment.verdicts, "the verdict, which waits for no line")
    worker.wait_for("lines-are-slow")
    worker.kill(wipe=True)
    worker.heal("lines-are-slow")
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
    eventually(lambda: first.request("/readyz/judging")[0] == 503, "the rebalance to begin")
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
    worker = deployment.start_worker("--stall-timeout", "16")
    deployment.settle()
    worker.inject("counts-are-slow")
    events = conversation(100)
    deployment.publish(events)
    worker.wait_for("counts-are-slow")
    # A worker that waits for its write ends up saying so. One that does not goes on committing.
    eventually(
        lambda: (
            worker.request("/healthz")[0] == 503
            or sum(deployment.committed(deployment.topic("verdicts")).values())
        ),
        "a commit to wait or to pass",
    )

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


def test_a_kill_after_a_commit_doubles_no_count(deployment):
    worker = deployment.start_worker()
    worker.inject("killed-after-commit")
    events = conversation(100)
    deployment.publish(events)
    assert worker.exit_status() == 1
    worker.heal("killed-after-commit")

    deployment.assert_exact(events, worker.start())


@pytest.mark.parametrize("fault", ["counts-are-slow", "counts-stay-open"])
def test_a_frozen_worker_overwrites_nothing(deployment, fault):
    """It wakes with a write unsent, or sent and not committed."""
    frozen = deployment.start_worker()
    frozen.inject(fault)
    offence = event(1, INSULT)
    deployment.publish([offence])
    frozen.wait_for(fault)
    frozen.freeze()
    successor = deployment.start_worker()
    deployment.settle(30)
    ids = {name: offence[name] for name in ("message_id", "match_id", "player_id")}
    successor.ask("/v1/corrections", {**ids, "toxic": False, "moderator": "mod"})

    def rows():
        # A verdict that the woken worker publishes again moves these two, and no count.
        moving = (b"head", b"activity")
        return {at: row for at, row in deployment.rows("ledger").items() if at[1] not in moving}

    written = rows()

    frozen.heal(fault)
    frozen.thaw()

    assert frozen.propensity("p")["toxic_messages"] == 0
    frozen.wait_ready()
    assert rows() == written
    assert "Kafka refused a write" in frozen.child.output()
    assert deployment.rebuilt().propensity("p")["toxic_messages"] == 0


def test_a_worker_that_is_cut_off_stops_answering(deployment):
    worker = deployment.start_worker()
    deployment.publish([event(1)])
    deployment.settle()
    assert worker.request("/v1/verdicts")[0] == 200

    worker.inject("network-is-cut")

    eventually(lambda: worker.request("/v1/verdicts")[0] == 503, "a refusal", 20)
    worker.heal("network-is-cut")
    assert worker.propensity("p")["messages"] == 1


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


def test_a_partition_moves_only_to_a_copy_that_has_caught_up(deployment):
    first, inputs = (
        deployment.start_worker(),
        [deployment.topic(n) for n in ("admitted", "verdicts")],
    )
    events = conversation(400)
    deployment.publish(events[:200])
    deployment.settle()
    joining = deployment.worker()
    joining.inject("standbys-hang")
    joining.start(wait=False).wait_for("standbys-hang")

    deployment.publish(events[200:])
    deployment.assert_exact(events, joining)
    assert [first.owned(topic) for topic in inputs] == [{0, 1}] * 2
    assert joining.request("/readyz")[0] == 503

    joining.heal("standbys-hang")
    joining.wait_ready()
    eventually(lambda: [len(joining.owned(topic)) for topic in inputs] == [1, 1], "the handover")
    deployment.assert_exact(events, joining)
    assert len(deployment.read("verdicts")) == len(events)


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


def test_a_row_of_a_newer_format_ends_the_worker(deployment):
    worker = deployment.start_worker()
    worker.stop()
    producer = deployment.producer()
    producer.produce(
        deployment.topic("ledger-changelog"), b"\x92\x63\xc0", b"tally/new", partition=0
    )
    producer.flush()

    assert worker.start(wait=False).exit_status() == 1
    assert "run a newer Matchwarden" in worker.child.output()


def test_a_changelog_that_has_lost_a_row_ends_the_worker(deployment):
    worker = deployment.start_worker()
    worker.ask("/v1/moderate", event(1, INSULT))
    deployment.settle()
    worker.kill(wipe=True)
    ((partition, key),) = (at for at in deployment.rows("ledger") if at[1].startswith(b"case/"))
    producer = deployment.producer()
    producer.produce(deployment.topic("ledger-changelog"), None, key, partition=partition)
    producer.flush()

    assert worker.start(wait=False).exit_status() == 1
    assert "written to it: it has 2 up to offset" in worker.child.output()


def test_a_copy_that_missed_a_deletion_is_rebuilt(deployment, tmp_path):
    worker = deployment.start_worker()
    deployment.compact_eagerly()
    deployment.publish([event(1, INSULT, player_id="gone"), event(2, INSULT)])
    deployment.settle()
    assert worker.stop() == 0
    backup = shutil.copytree(worker.data_dir, tmp_path / "backup")
    worker.start().ask("/v1/players/gone", method="DELETE")
    filler = (conversation(20, start=20 * n + 10) for n in itertools.count())

    def tombstones_are_gone():
        deployment.publish(next(filler))
        changelog = deployment.messages(deployment.topic("ledger-changelog"))
        return all(message.value() is not None for message in changelog)

    eventually(tombstones_are_gone, "compaction")
    deployment.settle()
    worker.kill(wipe=True)
    shutil.copytree(backup, worker.data_dir)

    assert worker.start().counts() == deployment.recount()
    assert worker.ask("/v1/verdicts?player_id=gone")["cases"] == []
    assert "is rebuilt" in worker.child.output()


@pytest.mark.parametrize("messages", [1, 30])
def test_a_copy_of_another_changelog_is_rebuilt(deployment, messages):
    """The new changelog ends where the old copy does, or beyond it."""
    old = deployment.start_worker()
    deployment.publish([event("old", INSULT)])
    deployment.settle()
    assert old.stop() == 0
    topics = [name for name in deployment.admin.list_topics().topics if deployment.prefix in name]
    for deleted in deployment.admin.delete_topics(topics).values():
        deleted.result()
    eventually(lambda: not deployment.admin.list_topics().topics.keys() & topics, "the deletion")
    new, events = deployment.start_worker(), [event(n) for n in range(messages)]
    for each in events:
        new.ask("/v1/moderate", each)
    deployment.settle()
    assert new.stop() == 0

    deployment.assert_exact(events, old.start())


def test_a_grown_topic_of_ours_ends_the_worker(deployment):
    worker = deployment.start_worker()
    deployment.publish(conversation(100))
    deployment.settle()
    names = (
        "admitted",
        "verdicts",
        "sanctions",
        "erasures",
        "judging-changelog",
        "ledger-changelog",
    )
    grown = deployment.admin.create_partitions(
        [NewPartitions(deployment.topic(n), 3) for n in names]
    )
    for future in grown.values():
        future.result()

    assert worker.exit_status() == 1
    assert "went from 2 partitions to 3" in worker.child.output()
    assert worker.start("--partitions", "3", wait=False).exit_status() == 1
    assert "written with 2 partitions" in worker.child.output()
