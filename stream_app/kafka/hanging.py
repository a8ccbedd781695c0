"""Ending a transaction that Kafka has lost track of.

A broker that restarts can fail to write a transaction's last marker to a partition. Taking the
transactional id then ends nothing, since the coordinator believes that transaction is over. Its
rows stay hidden while the new owner recovers, and that owner's first commit would commit them too.
"""

import asyncio
import logging
from collections.abc import Mapping

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from stream_app.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

# An abort's marker is written a little after its answer.
_MARKER_SECONDS = 0.2


async def abort_hanging(
    kafka: KafkaSettings, writers: Mapping[TopicPartition, AIOKafkaProducer]
) -> None:
    """The writers hold their ids, so no transaction on their partitions is anyone's any longer."""
    while writers and (hanging := await _open(kafka, list(writers))):
        for tp in hanging:
            log.warning("A transaction was left open on %s[%d], and is aborted.", *tp)
            await writers[tp].begin_transaction()
            # Only a transaction that has written to a partition leaves its marker there.
            await writers[tp].send_and_wait(tp.topic, key=b"aborted", partition=tp.partition)
            await writers[tp].abort_transaction()
        await asyncio.sleep(_MARKER_SECONDS)


async def _open(kafka: KafkaSettings, partitions: list[TopicPartition]) -> list[TopicPartition]:
    async def ends(isolation: str) -> dict[TopicPartition, int]:
        async with AIOKafkaConsumer(**kafka.connection(), isolation_level=isolation) as consumer:
            return dict(await consumer.end_offsets(partitions))

    stable, written = await asyncio.gather(ends("read_committed"), ends("read_uncommitted"))
    return [tp for tp in partitions if stable[tp] < written[tp]]
