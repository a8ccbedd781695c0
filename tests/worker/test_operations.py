"""The slower accidents of a real cluster: offsets, retention, clocks, leaders and lost brokers."""

import shutil

import confluent_kafka as ck
import pytest

from stream_app.local.broker import Broker
from tests.support.cluster import INSULT, Deployment, conversation, event, eventually

DAYS_40 = 40 * 24 * 60


@pytest.mark.parametrize("read_from", ["now", "start"])
def test_expired_offsets_neither_skip_chat_nor_judge_it_again(deployment, read_from):
    deployment.create_topic(deployment.chat, 5)
    events = conversation(300)
    deployment.publish(events[:100])
    worker = deployment.start_worker("--read-from", read_from)
    deployment.publish(events[100:200])
    deployment.settle()
    assert worker.stop() == 0
    deployment.publish(events[200:])
    deployment.expire_offsets()

    judged = events[100 if read_from == "now" else 0 :]
    deployment.assert_exact(judged, worker.start("--read-from", read_from))
    assert len(deployment.read("verdicts")) == len(judged)


def test_chat_that_retention_deleted_unread_is_reported(deployment):
    worker = deployment.start_worker()
    deployment.publish([event(1)], partition=0)
    deployment.settle()
    assert worker.metric("matchwarden_skipped_records_total") == 0
    assert worker.stop() == 0
    deployment.publish([event(n) for n in range(2, 10)], partition=0)
    for done in deployment.admin.delete_records(
        [ck.TopicPartition(deployment.chat, 0, 6)]
    ).values():
        done.result()

    deployment.assert_exact([event(n) for n in (1, 7, 8, 9)], worker.start())
    assert worker.metric("matchwarden_skipped_records_total") == 5
    (line,) = (line for line in worker.child.output().splitlines() if "before they were" in line)
    assert '"level": "error"' in line and "goes on from 6, not 1" in line


def test_a_worker_whose_clock_is_far_ahead_exits_and_deletes_nothing(deployment):
    jumping, ahead = deployment.worker(), deployment.worker()
    jumping.inject("clock", 0)
    jumping.start()
    events = conversation(100)
    deployment.publish(events)
    deployment.settle()

    for worker in (jumping, ahead):
        worker.inject("clock", DAYS_40)
        if worker is ahead:
            worker.start(wait=False)
        assert worker.exit_status() == 1
        assert "minutes ahead of Kafka's" in worker.child.output()
    deployment.assert_exact(events, deployment.start_worker())


def test_a_partition_takes_requests_again_after_long_without_a_leader(deployment):
    worker = deployment.start_worker()
    events = [event(n, INSULT) for n in range(3)]
    worker.ask("/v1/moderate", events[0])
    worker.inject("no-leader")
    assert worker.request("/v1/moderate", events[1])[0] == 503
    worker.heal("no-leader")

    worker.ask("/v1/moderate", events[2])
    deployment.assert_exact(events, worker)


def test_a_refused_write_of_a_request_ends_the_worker_with_its_cause(deployment):
    worker = deployment.start_worker()
    deployment.configure(deployment.topic("admitted"), {"max.message.bytes": 100})

    eventually(lambda: worker.request("/v1/moderate", event(1))[0] == 0, "the worker to exit")
    assert worker.exit_status() == 1
    assert "Kafka refused a record" in worker.child.output()
    assert "MessageSizeTooLarge" in worker.child.output()


def test_a_wiped_broker_gets_no_topic_by_accident_and_the_old_tables_go(tmp_path):
    # Or the test's own producer would create the chat topic again.
    client = {"allow.auto.create.topics": False}
    with (
        Broker(tmp_path / "broker") as broker,
        Deployment(broker.address, tmp_path, client=client) as deployment,
    ):
        worker = deployment.start_worker()
        deployment.publish(conversation(100))
        deployment.settle()
        released_copy = worker.data_dir / f"{deployment.prefix}-{'x' * 22}"
        released_copy.mkdir()
        broker.kill()
        shutil.rmtree(broker.data_dir)
        broker.start()

        assert worker.exit_status() == 1
        assert "is gone" in worker.child.output()
        assert len(worker.child.output().splitlines()) < 100
        topics = Deployment(broker.address, tmp_path).admin.list_topics(timeout=30).topics
        assert not [name for name in topics if name.startswith(deployment.prefix)]
        assert worker.start().counts() == {}
        assert not released_copy.exists()
