"""Records that are sent together, and awaited together."""

import asyncio
from collections import defaultdict
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaTimeoutError

from stream_app.clock import now_ms

Destination = tuple[str, int]
Record = tuple[bytes | None, bytes | None]

PRODUCER_SETTINGS: dict[str, Any] = {
    # Or an idle producer sends its next record to a frozen broker that Kafka has long replaced.
    "metadata_max_age_ms": 10_000,
    "acks": "all",
    "enable_idempotence": True,
    "linger_ms": 0,
    # Half of what a stock broker accepts. A larger record travels alone.
    "max_batch_size": 512 * 1024,
}


class Delivery(NamedTuple):
    """Records that Kafka stored in a row, from `offset`."""

    to: Destination
    offset: int
    timestamp: int
    records: list[Record]


class Outbox(defaultdict[Destination, list[Record]]):
    """Keys and values by topic and partition."""

    def __init__(self) -> None:
        super().__init__(list)

    async def deliver(self, producer: AIOKafkaProducer) -> list[Delivery]:
        """Wait until Kafka has every record.

        Whole batches spare the future and the partition look-up that `send` costs per record.
        """
        timestamp = now_ms()
        sent = []
        for to, records in self.items():
            while records:
                batch = producer.create_batch()
                for key, value in records:
                    if not batch.append(key=key, value=value, timestamp=timestamp):
                        break
                try:
                    stored = await producer.send_batch(batch, to[0], partition=to[1])
                except KafkaTimeoutError:
                    # Earlier batches still wait for a leader, and this one was never queued.
                    continue
                sent.append((to, stored, records[: batch.record_count()]))
                records = records[batch.record_count() :]
        await asyncio.gather(*(stored for _, stored, _ in sent))
        return [Delivery(to, stored.result().offset, timestamp, run) for to, stored, run in sent]
