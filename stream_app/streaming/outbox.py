"""Records that are sent together, and awaited together."""

import asyncio
from collections import defaultdict
from typing import Any

from aiokafka import AIOKafkaProducer

from stream_app.clock import now_ms

Destination = tuple[str, int]
Record = tuple[bytes | None, bytes | None]

PRODUCER_SETTINGS: dict[str, Any] = {
    "acks": "all",
    "enable_idempotence": True,
    # aiokafka's lz4 is the slow, dense kind: ten times the cost for a tenth fewer bytes.
    "compression_type": "snappy",
    "linger_ms": 0,
    # Half of what a stock broker accepts. A larger record travels alone.
    "max_batch_size": 512 * 1024,
}


class Outbox(defaultdict[Destination, list[Record]]):
    """Keys and values by topic and partition."""

    def __init__(self) -> None:
        super().__init__(list)

    async def deliver(self, producer: AIOKafkaProducer) -> dict[Destination, int]:
        """Wait until Kafka has every record, and return each partition's last offset.

        Whole batches spare the future and the partition look-up that `send` costs per record.
        """
        timestamp = now_ms()
        deliveries = []
        for (topic, partition), records in self.items():
            unsent = iter(records)
            record = next(unsent, None)
            while record is not None:
                batch = producer.create_batch()
                while record and batch.append(key=record[0], value=record[1], timestamp=timestamp):
                    record = next(unsent, None)
                last = batch.record_count() - 1
                delivery = await producer.send_batch(batch, topic, partition=partition)
                deliveries.append(((topic, partition), last, delivery))
        await asyncio.gather(*(delivery for _, _, delivery in deliveries))
        return {to: delivery.result().offset + last for to, last, delivery in deliveries}
