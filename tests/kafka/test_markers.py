import struct

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import KafkaError
from aiokafka.record.memory_records import MemoryRecords

from stream_app.kafka.faust.markers import read_emptied_markers

TRANSACTIONAL_CONTROL = 0x30
# A batch header at offset 7, of format 2, with no records.
EMPTIED = struct.pack(">qiibIhiqqqhii", 7, 49, 0, 2, 0, TRANSACTIONAL_CONTROL, 0, 0, 0, 4, 0, -1, 0)


def position_after_reading():
    records = PartitionRecords(
        TopicPartition("t", 0), MemoryRecords(EMPTIED), [], 7, None, None, False, READ_COMMITTED
    )
    assert list(records) == []
    return records.next_fetch_offset


def test_a_marker_that_compaction_emptied_is_passed_over(monkeypatch):
    # So that the repair is undone afterwards.
    name = "_contains_abort_marker"
    monkeypatch.setattr(PartitionRecords, name, getattr(PartitionRecords, name))
    with pytest.raises(KafkaError, match="did not contain any records"):
        position_after_reading()
    read_emptied_markers()
    assert position_after_reading() == 8
