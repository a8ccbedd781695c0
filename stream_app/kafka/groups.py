"""Asking Kafka about the roles' consumer groups and their coordinators."""

import asyncio
from time import monotonic
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberMetadata
from aiokafka.errors import CommitFailedError, KafkaError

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
                        "docs/reference/kafka.md lists the rights and settings that a worker needs."
                    ) from None
            await asyncio.sleep(0.1)


async def skip_old_chat(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, sizes: dict[str, int], *, migrating: bool
) -> None:
    """Commit the chat topic's end, once. A partition added later is still read from its start."""
    chat, changelog = (
        [TopicPartition(topic, partition) for partition in range(sizes[topic])]
        for topic in (kafka.chat, kafka.changelog("judging"))
    )
    group = kafka.group("judging")
    consumer = AIOKafkaConsumer(
        **kafka.connection(),
        group_id=group,
        enable_auto_commit=False,
        isolation_level="read_committed",
    )

    async def has_begun() -> bool:
        if offsets := await admin.list_consumer_group_offsets(group):
            return any(tp.topic == kafka.chat for tp in offsets)
        # Kafka has expired the group's offsets, if a table has been written.
        return migrating or any((await consumer.end_offsets(changelog)).values())

    async with consumer:
        consumer.assign(chat)
        if await has_begun():
            return
        try:
            await consumer.commit(await consumer.end_offsets(chat))
        except CommitFailedError:
            if not await has_begun():
                raise UserError("Stop the other workers before --read-from now.") from None
