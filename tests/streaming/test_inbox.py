from aiokafka import ConsumerRecord

from stream_app.streaming.transport.inbox import Inbox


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


def test_an_aligned_inbox_holds_back_what_may_be_later_than_unfetched_records():
    inbox = Inbox(aligned=True)
    inbox.put(0, records(0, [1, 5, 9]))
    assert inbox.take(behind=[1]) is None
    inbox.put(1, records(1, [2, 6]))

    batch = inbox.take(behind=[1])

    assert {p: [r.timestamp for r in run] for p, run in batch.items()} == {0: [1, 5], 1: [2, 6]}
