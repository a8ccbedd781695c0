"""Asking Kafka about the roles' consumer groups and their coordinators."""

import asyncio
from time import monotonic
from typing import Any

import msgspec
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberMetadata
from aiokafka.errors import KafkaError

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.kafka.placement import Claim
from stream_app.kafka.settings import KafkaSettings

# Kafka lets no two protocols share a group, which keeps out workers of another stored format.
PROTOCOL = "matchwarden-2"
_PATIENCE_SECONDS = 20


async def _describe(admin: AIOKafkaAdminClient, group: str) -> tuple[str, list[Any]]:
    (response,) = await admin.describe_consumer_groups([group])
    _, _, _, _, protocol, members, *_ = response.groups[0]
    return protocol, members


async def worker_urls(admin: AIOKafkaAdminClient, group: str) -> list[str]:
    """Empty while the group rebalances."""
    protocol, members = await _describe(admin, group)
    claims = [ConsumerProtocolMemberMetadata.decode(m[3]).user_data for m in members if m[3]]
    ours = claims if protocol == PROTOCOL else []
    return [msgspec.json.decode(claim, type=Claim).url for claim in ours]


async def wait_for_old_workers(admin: AIOKafkaAdminClient, kafka: KafkaSettings) -> None:
    """A killed worker stays in its group until its session ends."""
    deadline = monotonic() + _PATIENCE_SECONDS
    while True:
        protocol, members = await _describe(admin, kafka.group("judging"))
        if not members or protocol == PROTOCOL:
            return
        if monotonic() > deadline:
            raise UserError("Workers of an earlier release are running. Stop them all first.")
        await asyncio.sleep(0.2)


async def check_coordinators(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, role: RoleName
) -> None:
    """aiokafka would wait for ever, and in silence, for transactions that cannot start."""
    needed = ("group", kafka.group(role)), ("transactional id", kafka.transactional_id(role, 0))
    deadline = monotonic() + _PATIENCE_SECONDS
    for kind, (noun, name) in enumerate(needed):
        while True:
            try:
                await admin.find_coordinator(name, kind)
                break
            except KafkaError as error:
                if not error.retriable or monotonic() > deadline:
                    raise UserError(
                        f"Kafka will not serve the {noun} {name} ({type(error).__name__}). "
                        "docs/kafka.md lists the rights and broker settings that a worker needs."
                    ) from None
            await asyncio.sleep(0.1)
