"""Bringing a table of format version 1 into its version 2 changelog.

Each partition is migrated by its owner, behind the same fence as any other write. Its head says
`migrating` until the new rows have been read back and found equal to the old, so an interrupted
migration starts again. The old changelog is deleted only when every partition says it is done.
"""

import asyncio
import logging
import re
import shutil
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import NoError, UnknownTopicOrPartitionError, for_code

from stream_app.contract.errors import UserError
from stream_app.contract.roles import ROLES
from stream_app.kafka.clients import read_partition
from stream_app.kafka.disk import Disk
from stream_app.kafka.rows import ERASED, FORMAT_VERSION, HEAD, ErasedRow
from stream_app.kafka.settings import Deployment, KafkaSettings
from stream_app.kafka.shard import Shard
from stream_app.kafka.state import S, State
from stream_app.kafka.topics import admin_client, topic_sizes

log = logging.getLogger(__name__)

# As a row of a newer version, this also stops an old worker that is started by mistake.
_DONE = b"migrated/", msgspec.json.encode([FORMAT_VERSION])
_ROWS_A_TRANSACTION = 4000

S_contra = TypeVar("S_contra", bound=Shard, contravariant=True)


class OldTable(Protocol[S_contra]):
    @property
    def changelog(self) -> str: ...

    def convert(self, old: Disk, shard: S_contra, partition: int) -> AsyncIterator[None]:
        """Put the new rows, a step at a time."""
        ...

    def prove(self, old: Disk, shard: S_contra) -> Iterator[bool]:
        """Whether each part of the old rows is in the written ones."""
        ...


def drop_old_copies(data_dir: Path, kafka: KafkaSettings) -> None:
    """They are named after a cluster's id, and hold chat. The migration reads Kafka alone."""
    for folder in data_dir.iterdir():
        is_current = any((folder / role).exists() for role in ROLES)
        if re.fullmatch(rf"{re.escape(kafka.prefix)}-[\w-]{{22}}", folder.name) and not is_current:
            shutil.rmtree(folder, ignore_errors=True)


def old_rows(old: Disk, prefix: bytes) -> Iterator[list[tuple[list[bytes], Any]]]:
    """A step at a time, the digests in each key and the fields after the version."""
    for entries in old.steps(prefix):
        yield [
            (
                [bytes.fromhex(part) for part in key.decode().split("/")[1:] if part],
                msgspec.json.decode(value)[1:],
            )
            for key, value in entries
        ]


async def migrate(
    deployment: Deployment, state: State[S], table: OldTable[S], progress: Callable[[], None]
) -> bool:
    """Migrate the owned partitions that need it. False if a write failed."""
    kafka, topic = deployment.kafka, table.changelog
    expected = topic in deployment.topics.old
    exists = expected and await _exists(deployment, topic)
    for partition, shard in state.shards.items():
        if shard.migrating or (expected and shard.head is None):
            if not exists:
                raise UserError(f"{topic} was deleted before it was migrated")
            log.info("Migrating %s[%d]", topic, partition)
            async with aclosing(_steps(deployment, state, table, partition)) as steps:
                async for write_now in steps:
                    progress()
                    due = write_now or shard.unwritten >= _ROWS_A_TRANSACTION
                    if due and not await asyncio.shield(state.flush()):
                        return False
                    await asyncio.sleep(0)
    if exists:
        await _retire(kafka, topic, list(state.shards), deployment.topics.partitions)
    return True


async def _exists(deployment: Deployment, topic: str) -> bool:
    async with admin_client(deployment.kafka) as admin:
        return (await topic_sizes(admin)).get(topic) == deployment.topics.partitions


async def _steps(
    deployment: Deployment, state: State[S], table: OldTable[S], partition: int
) -> AsyncGenerator[bool, None]:
    """Yields True where the rows so far must be written."""
    shard, scratch = state.shards[partition], state.folder / "migration"
    shard.migrating = True
    for entries in shard.disk.steps(b""):
        shard.expire([key for key, _ in entries if key != HEAD and not key.startswith(b"~")])
        yield False
    yield True
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        with closing(Disk(scratch)) as old:
            async for records in read_partition(deployment.kafka, table.changelog, partition):
                old.write({record.key: record.value for record in records})
                yield False
            _check_layout(old, deployment.topics.partitions)
            for rows in old_rows(old, b"erased/"):
                for (player,), (_, erased_at) in rows:
                    shard.put(ERASED + player, ErasedRow(None, erased_at))
                yield False
            async for _ in table.convert(old, shard, partition):
                yield False
            yield True
            for proofs in (_prove_erasures(old, shard), table.prove(old, shard)):
                for proven in proofs:
                    if not proven:
                        raise UserError(f"{table.changelog}[{partition}] did not migrate whole")
                    yield False
    finally:
        shutil.rmtree(scratch)
    shard.migrating = False
    yield True
    shard.take_over()


def _check_layout(old: Disk, partitions: int) -> None:
    for rows in old_rows(old, b"layout/"):
        if (written := rows[0][1][1]) != partitions:
            raise UserError(
                f"the old tables have {written} partitions, and the topics {partitions}"
            )


def _prove_erasures(old: Disk, shard: Shard) -> Iterator[bool]:
    for rows in old_rows(old, b"erased/"):
        yield all(
            shard.stored(ERASED + player, ErasedRow) == ErasedRow(None, erased_at)
            for (player,), (_, erased_at) in rows
        )


async def _retire(kafka: KafkaSettings, topic: str, migrated: list[int], partitions: int) -> None:
    """The old changelog holds chat that no erasure would ever reach."""
    async with AIOKafkaProducer(**kafka.connection(), acks="all") as producer:
        for partition in migrated:
            await producer.send_and_wait(topic, _DONE[1], _DONE[0], partition)
    for partition in range(partitions):
        last = [r async for run in read_partition(kafka, topic, partition, last=1) for r in run]
        if not last or last[-1].key != _DONE[0]:
            return
    async with admin_client(kafka) as admin:
        ((_, code),) = (await admin.delete_topics([topic])).topic_error_codes
    if code in (NoError.errno, UnknownTopicOrPartitionError.errno):
        log.info("Migrated %s, and deleted it", topic)
    else:
        cause = for_code(code).__name__
        log.warning("Migrated %s, but cannot delete it (%s). Delete it yourself.", topic, cause)
