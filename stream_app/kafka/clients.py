"""Publishing chat and following verdicts, as a backend would. No Faust."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import asynccontextmanager

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from stream_app.contract.events import EVENT_FIELDS, Event
from stream_app.contract.verdicts import VerdictRecord
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import admin_client, create_topics, key_hash


class ChatPublisher:
    def __init__(self, producer: AIOKafkaProducer, topic: str, partitions: int) -> None:
        self._producer = producer
        self._topic = topic
        self._partitions = partitions

    async def publish(self, events: Iterable[Event]) -> None:
        """Returns once Kafka has them all. Each is keyed by its match."""
        outbox = Outbox()
        for event in events:
            partition = key_hash(event.match_id) % self._partitions
            fields = {name: v for name in EVENT_FIELDS if (v := getattr(event, name)) is not None}
            outbox[self._topic, partition].append(
                (event.match_id.encode(), msgspec.json.encode(fields))
            )
        await outbox.deliver(self._producer)


@asynccontextmanager
async def chat_publisher(kafka: KafkaSettings) -> AsyncIterator[ChatPublisher]:
    async with admin_client(kafka) as admin:
        await create_topics(admin, kafka, (kafka.chat,))
        async with AIOKafkaProducer(**kafka.connection(), **kafka.producing()) as producer:
            partitions = len(await producer.partitions_for(kafka.chat))
            yield ChatPublisher(producer, kafka.chat, partitions)


async def follow_verdicts(kafka: KafkaSettings) -> AsyncGenerator[VerdictRecord, None]:
    """Every record of the verdict topic, from its start, for ever."""
    async with admin_client(kafka) as admin:
        # Subscribing early would let the broker create the topic with its own defaults.
        while kafka.verdicts not in await admin.list_topics():
            await asyncio.sleep(0.2)
    consumer = AIOKafkaConsumer(kafka.verdicts, **kafka.connection(), auto_offset_reset="earliest")
    async with consumer:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    yield msgspec.json.decode(record.value, type=VerdictRecord)


async def read_partition(
    kafka: KafkaSettings, topic: str, partition: int, last: int | None = None
) -> AsyncIterator[list[ConsumerRecord]]:
    """All that a partition holds now, or its `last` few records."""
    tp = TopicPartition(topic, partition)
    settings = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(**kafka.connection(), **settings) as consumer:
        consumer.assign([tp])
        end = (await consumer.end_offsets([tp]))[tp]
        if last:
            consumer.seek(tp, max(0, end - last))
        while await consumer.position(tp) < end:
            records = (await consumer.getmany(timeout_ms=500, max_records=4000)).get(tp, [])
            # A fetch may end inside a later transaction.
            yield [record for record in records if record.offset < end]
