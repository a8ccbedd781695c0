from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.consumer.subscription_state import TopicPartitionState

from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.faust.partitions import Partitions
from stream_app.kafka.outbox import Delivery


def records(partition, timestamps, size=100):
    return [
        ConsumerRecord("t", partition, offset, at, 0, None, b"", None, -1, size, ())
        for offset, at in enumerate(timestamps)
    ]


def test_a_flooded_partition_is_not_fetched_and_starves_no_other():
    inbox = Inbox()
    inbox.put(0, records(0, range(50_000)))
    inbox.put(1, records(1, [60_000]))

    assert (inbox.wants(0, behind=True), inbox.wants(1, behind=True)) == (False, True)
    batch = inbox.take(behind=[0])
    assert len(batch[0]) < 5000 and len(batch[1]) == 1
    assert inbox.take(behind=[0]) is None
    assert inbox.first_unfinished(0).offset == 0


async def test_own_records_skip_the_fetch_only_where_they_come_next():
    inbox, states = Inbox(), {TopicPartition("t", n): TopicPartitionState(None) for n in range(3)}
    for state in states.values():
        state.seek(5)
    partitions, two = Partitions(states, {"t": inbox}), [(None, b"a"), (None, b"b")]

    # Next; behind another writer's record; fetched already; and in another worker's partition.
    offsets = {0: 5, 1: 6, 2: 3, 3: 5}
    partitions.take_own([Delivery(("t", n), offset, 0, two) for n, offset in offsets.items()])

    assert [state.position for state in states.values()] == [7, 5, 5]
    assert set(partitions.finished().values()) == {5}
    (taken,) = inbox.take(behind=[]).values()
    assert [(r.partition, r.offset, r.value) for r in taken] == [(0, 5, b"a"), (0, 6, b"b")]


def test_an_aligned_inbox_holds_back_what_may_be_later_than_unfetched_records():
    inbox = Inbox(aligned=True)
    inbox.put(0, records(0, [1, 5, 9]))
    assert inbox.take(behind=[1]) is None
    inbox.put(1, records(1, [2, 6]))

    batch = inbox.take(behind=[1])

    assert {p: [r.timestamp for r in run] for p, run in batch.items()} == {0: [1, 5], 1: [2, 6]}
