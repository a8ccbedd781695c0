import asyncio
import struct

import pytest
import uvloop
from aiokafka import AIOKafkaProducer, TopicPartition, conn
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import KafkaConnectionError, KafkaError
from aiokafka.producer.transaction_manager import TransactionManager
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.memory_records import MemoryRecords

from stream_app.kafka.faust import client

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
    with pytest.raises(KafkaError, match="did not contain any records"):
        position_after_reading()
    monkeypatch.setattr(PartitionRecords, "_contains_abort_marker", client._is_abort)
    assert position_after_reading() == 8


async def test_sequence_numbers_go_on_from_zero(deployment, broker, monkeypatch):
    deployment.create_topic(deployment.chat, 1)

    async def write_past_the_last_number():
        async with AIOKafkaProducer(bootstrap_servers=broker.address, enable_idempotence=True) as p:
            p._txn_manager._sequence_numbers[TopicPartition(deployment.chat, 0)] = 2**31 - 2
            for _ in range(4):
                await p.send_and_wait(deployment.chat, b"line")

    with pytest.raises(KafkaError):
        await write_past_the_last_number()
    monkeypatch.setattr(TransactionManager, "increment_sequence_number", client._advance_sequence)
    await write_past_the_last_number()


def test_a_connection_that_was_just_lost_fails_with_an_error_that_aiokafka_retries(broker):
    async def ask(send):
        connection = await conn.create_conn("127.0.0.1", broker.port)
        connection._writer.transport.abort()
        # The transport closes in the loop's next turn, and aiokafka hears of it two turns later.
        await asyncio.sleep(0)
        try:
            await send(connection, MetadataRequest([]))
        finally:
            connection.close()

    with pytest.raises(RuntimeError, match="the handler is closed"):
        uvloop.run(ask(client._send))
    with pytest.raises(KafkaConnectionError):
        uvloop.run(ask(client._send_briefly))
