"""Finding a worker that runs a role which this one does not."""

import asyncio
import random
from contextlib import AsyncExitStack
from time import monotonic
from typing import Self

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName, UnavailableError
from stream_app.kafka.groups import worker_urls
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import admin_client

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 3


class Peers:
    """The members of the role's consumer group, which name their URLs when they join it."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._stack = AsyncExitStack()
        self._admin: AIOKafkaAdminClient | None = None
        self._asking = asyncio.Lock()
        self._known: dict[RoleName, tuple[float, list[str]]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def find(self, role: RoleName) -> str:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), self._asking:
                if monotonic() > self._known.get(role, (0, []))[0]:
                    self._admin = self._admin or await self._stack.enter_async_context(
                        admin_client(self._kafka)
                    )
                    urls = await worker_urls(self._admin, self._kafka.group(role))
                    self._known[role] = monotonic() + _FRESH_SECONDS, urls
        except (KafkaError, UserError, TimeoutError):
            raise UnavailableError(
                f"Kafka did not say which workers run the {role} role."
            ) from None
        if not (urls := self._known[role][1]):
            raise UnavailableError(f"No worker runs the {role} role now.")
        return random.choice(urls)
