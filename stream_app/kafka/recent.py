"""The chat that a deployment has judged lately, and the policy that it was last given."""

from collections import deque
from heapq import merge

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.kafka.clients import read_partition
from stream_app.kafka.parcels import unpack
from stream_app.kafka.policies import accepted
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import admin_client, topic_sizes


async def recent_chat(kafka: KafkaSettings, lines: int) -> list[Event]:
    """From the admitted topic, which has every valid line in one format."""
    async with admin_client(kafka) as admin:
        if not (partitions := (await topic_sizes(admin)).get(kafka.admitted)):
            raise UserError(f"No worker has run with --prefix {kafka.prefix} on this Kafka.")
    runs = [await _last_lines(kafka, partition, lines) for partition in range(partitions)]
    return [event for _, event in merge(*runs, key=lambda pair: pair[0])][-lines:]


async def _last_lines(kafka: KafkaSettings, partition: int, lines: int) -> deque[tuple[int, Event]]:
    kept: deque[tuple[int, Event]] = deque(maxlen=lines)
    async for records in read_partition(kafka, kafka.admitted, partition, last=lines):
        for parcel in (unpack(record.value) for record in records):
            if erasure := parcel.erasure:
                kept = deque(
                    (each for each in kept if each[1].player_id != erasure.player_id), lines
                )
            events = (event for at, event in enumerate(parcel.events) if at not in parcel.withheld)
            kept.extend((parcel.published_at, event) for event in events)
    return kept


async def published_policy(kafka: KafkaSettings) -> str | None:
    """The TOML that is in force, unless the workers use their own."""
    records = [record async for run in read_partition(kafka, kafka.policies, 0) for record in run]
    return policies[-1].toml if (policies := accepted(records, 0)) else None
