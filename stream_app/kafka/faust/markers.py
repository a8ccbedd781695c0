"""Fault: aiokafka raises on a transaction's marker that compaction has emptied.

Kafka keeps such a batch to remember its producer or its last offset. It aborts nothing any longer.
"""

from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def _is_abort(records: PartitionRecords, batch: Any) -> bool:
    return any(ControlRecord.parse(record.key) == ABORT_MARKER for record in batch)


def read_emptied_markers() -> None:
    PartitionRecords._contains_abort_marker = _is_abort
