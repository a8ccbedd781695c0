"""Faust's producer, made idempotent.

Faults: without idempotence a retry doubles or reorders records. Faust's flush gives up after
100 ms and only logs failed sends, so offsets are committed before their writes: here every
write awaits `deliver`. aiokafka spends the sequence numbers of a batch that fails, after which its
partition takes no write: here a batch waits for a leader without end, and a refusal is fatal.
"""

import asyncio
import math
from collections.abc import Awaitable, Mapping
from typing import Any, TypeVar

from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver

from stream_app.contract.errors import UserError
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.outbox import Delivery, Destination, Outbox

T = TypeVar("T")


class Producer(driver.Producer):
    app: Any

    def _settings_default(self) -> Mapping[str, Any]:
        return dict(self.app.kafka.producing())

    def _settings_auth(self) -> Mapping[str, Any]:
        connection: Mapping[str, Any] = self.app.kafka.connection()
        return connection

    def _new_producer(self, *arguments: Any, **options: Any) -> Any:
        producer = super()._new_producer(*arguments, **options)
        producer._message_accumulator._batch_ttl = math.inf
        return producer

    async def deliver(self, outbox: Outbox) -> list[Delivery]:
        return await _or_die(outbox.deliver(self._ensure_producer()))

    async def deliver_one(self, to: Destination, key: bytes | None, value: bytes) -> Any:
        """For requests: concurrent ones share a batch, where whole batches would queue."""
        stored = await self._ensure_producer().send(to[0], value, key, to[1])
        return await asyncio.shield(_or_die(stored))


async def _or_die(write: Awaitable[T]) -> T:
    try:
        return await write
    except KafkaError as error:
        die(UserError(f"Kafka refused a record ({error})"))
