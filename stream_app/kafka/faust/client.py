"""Repairs of aiokafka, the client under Faust. They hold for every client in the process.

Faults:
- It raises on a transaction's marker that compaction has emptied, which aborts nothing any longer.
- Asking about a topic creates it, with the broker's own size and settings.
- A producer's sequence numbers turn negative after 2**31 records, where Kafka's go on from 0.
- Every request waits 40 s for a frozen broker, long after Kafka has replaced it.
- Writing to a connection that its broker has just reset raises an error of uvloop's, which ends the
  task that refreshes metadata. The client then waits for ever, in silence.
"""

from functools import partial
from typing import Any

from aiokafka import client, conn
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

_SECONDS = 4
# These carry much data, or wait for other machines.
_LONGER = {"FetchRequest": 10, "ProduceRequest": 10} | dict.fromkeys(
    ("JoinGroupRequest", "SyncGroupRequest", "CreateTopicsRequest", "DeleteTopicsRequest"), 40
)
_send = conn.AIOKafkaConnection.send


def repair_client() -> None:
    PartitionRecords._contains_abort_marker = _is_abort
    client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)
    TransactionManager.increment_sequence_number = _advance_sequence
    client.create_conn = _connect
    conn.AIOKafkaConnection.send = _send_briefly


def _is_abort(records: PartitionRecords, batch: Any) -> bool:
    return any(ControlRecord.parse(record.key) == ABORT_MARKER for record in batch)


def _advance_sequence(manager: Any, tp: Any, records: int) -> None:
    manager._sequence_numbers[tp] = (manager._sequence_numbers[tp] + records) % 2**31


def _connect(*address: Any, **settings: Any) -> Any:
    return conn.create_conn(*address, **settings | {"request_timeout_ms": _SECONDS * 1000})


def _send_briefly(connection: Any, request: Any, expect_response: bool = True) -> Any:
    if connection._writer and connection._writer.is_closing():
        connection.close(conn.CloseReason.CONNECTION_BROKEN)
    connection._request_timeout = _LONGER.get(type(request).__name__, _SECONDS)
    return _send(connection, request, expect_response)
