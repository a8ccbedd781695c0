"""Faust's producer, made idempotent.

Faults: without idempotence a retry doubles or reorders records. Faust's flush gives up after
100 ms and only logs failed sends, so offsets are committed before their writes: here every
write awaits `deliver`.
"""

from collections.abc import Mapping
from typing import Any

from faust.transport.drivers import aiokafka as driver

from stream_app.kafka.outbox import Delivery, Destination, Outbox


class Producer(driver.Producer):
    app: Any

    def _settings_default(self) -> Mapping[str, Any]:
        return dict(self.app.kafka.producing())

    def _settings_auth(self) -> Mapping[str, Any]:
        connection: Mapping[str, Any] = self.app.kafka.connection()
        return connection

    async def deliver(self, outbox: Outbox) -> list[Delivery]:
        return await outbox.deliver(self._ensure_producer())

    async def deliver_one(self, to: Destination, key: bytes | None, value: bytes) -> None:
        """For requests: concurrent ones share a batch, where whole batches would queue."""
        topic, partition = to
        await self._ensure_producer().send_and_wait(topic, value, key, partition)
