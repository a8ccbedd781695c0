"""Copying a deployment's ledger, erasures and policies to a file, and from there to a new one."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.roles import ROLES, RoleName
from stream_app.kafka.clients import read_partition
from stream_app.kafka.disk import Disk
from stream_app.kafka.groups import worker_urls
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.rows import ERASED, HEAD, PURGE, ErasedRow, HeadRow, PurgeRow, decode, encode
from stream_app.kafka.settings import KafkaSettings, WorkerSettings
from stream_app.kafka.topics import admin_client, key_hash, prepare_topics, topic_sizes
from stream_app.ledger.activity import ACTIVITY
from stream_app.ledger.owners import player_of
from stream_app.worker import backup_file
from stream_app.worker.backup_file import Entry, Header

# Without progress.
_PATIENCE_SECONDS = 30
_ATTEMPTS = 4


class _ErasingError(UserError):
    """Some partitions were copied before an erasure, and some after it."""


async def back_up(kafka: KafkaSettings, path: Path) -> int:
    """The workers may go on meanwhile. Returns the number of rows."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(_ErasingError):
            return await _back_up(kafka, path)
        await asyncio.sleep(2)
    return await _back_up(kafka, path)


async def _back_up(kafka: KafkaSettings, path: Path) -> int:
    async with admin_client(kafka) as admin:
        sizes = await topic_sizes(admin)
        if kafka.changelog("ledger") not in sizes or kafka.old_changelog("ledger") in sizes:
            raise UserError(
                f"No deployment of this release is ready under --prefix {kafka.prefix}."
            )
        offsets = await _committed(admin, kafka, "judging", kafka.chat)
        # Then the rows hold all chat below those offsets.
        await _drained(admin, kafka, "judging", kafka.admitted, sizes[kafka.admitted])
        await _drained(admin, kafka, "ledger", kafka.verdicts, sizes[kafka.verdicts])
    policies = [r.value async for run in read_partition(kafka, kafka.policies, 0) for r in run]
    rows, shared, ledgers = 0, dict[bytes, bytes](), list[dict[bytes, int]]()
    since = now_ms() - HOUR_MS
    with backup_file.writing(path, Header(now_ms(), kafka.chat, offsets, policies)) as write:
        for role in ROLES:
            for partition in range(sizes[kafka.verdicts]):
                erasures = dict[bytes, bytes]()
                rows += await _copy(kafka, role, partition, path.parent, write, erasures)
                for key, value in erasures.items():
                    # Of one player's, the later erasure has the greater bytes.
                    shared[key] = max(value, shared.get(key, b""))
                if role == "ledger":
                    ledgers.append(_erased_since(erasures, since))
        # Or the file would hold a player's lines, beside the mark that they are gone.
        erased = _erased_since(shared, since).keys()
        if any(marks != ledgers[0] or marks.keys() != erased for marks in ledgers):
            raise _ErasingError("Players were being erased meanwhile. Back up when that is done.")
        for key, value in shared.items():
            write(Entry(None, key, value))
    return rows + len(shared)


def _erased_since(rows: dict[bytes, bytes], since: int) -> dict[bytes, int]:
    marks = ((key, decode(row, ErasedRow)) for key, row in rows.items() if key.startswith(ERASED))
    return {key: mark.erased_at for key, mark in marks if mark.erased_at > since}


async def _copy(
    kafka: KafkaSettings,
    role: RoleName,
    partition: int,
    folder: Path,
    write: Callable[[Entry], None],
    erasures: dict[bytes, bytes],
) -> int:
    """Contexts are left out: they last two hours, and their keys do not say where they belong."""
    rows, kept = 0, (ERASED, PURGE) if role == "judging" else b""
    with TemporaryDirectory(dir=folder) as scratch, closing(Disk(Path(scratch))) as table:
        async for records in read_partition(kafka, kafka.changelog(role), partition):
            table.write({r.key: r.value for r in records if r.key.startswith(kept)})
        for key, value in chain.from_iterable(table.steps(b"")):
            if key.startswith((ERASED, PURGE)):
                erasures[key] = value
            elif key not in (HEAD, ACTIVITY):
                write(Entry(player_of(key, value), key, value))
                rows += 1
    return rows


async def _committed(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, role: RoleName, topic: str
) -> dict[int, int]:
    offsets = await admin.list_consumer_group_offsets(kafka.group(role))
    return {tp.partition: found.offset for tp, found in offsets.items() if tp.topic == topic}


async def _ends(kafka: KafkaSettings, topic: str, partitions: int) -> dict[int, int]:
    async with AIOKafkaConsumer(**kafka.connection()) as consumer:
        ends = await consumer.end_offsets([TopicPartition(topic, n) for n in range(partitions)])
    return {tp.partition: end for tp, end in ends.items()}


async def _drained(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, role: RoleName, topic: str, partitions: int
) -> None:
    ends, before, since = await _ends(kafka, topic, partitions), None, monotonic()
    while True:
        done = await _committed(admin, kafka, role, topic)
        if not (left := sum(max(0, end - done.get(n, 0)) for n, end in ends.items())):
            return
        if left != before:
            before, since = left, monotonic()
        elif monotonic() > since + _PATIENCE_SECONDS:
            raise UserError(f"{left:,} records of {topic} are not finished. Start a worker first.")
        await asyncio.sleep(0.2)


async def restore(
    kafka: KafkaSettings, settings: WorkerSettings, path: Path, *, resume: bool
) -> int:
    """Into a deployment whose tables are empty. Returns its number of partitions."""
    backup_file.check(path)
    header, entries = backup_file.read(path)
    if resume and header.chat_topic != kafka.chat:
        raise UserError(f"--resume needs --chat-topic {header.chat_topic}, which the backup read.")
    partitions = (await prepare_topics(kafka, settings, ROLES)).partitions
    async with admin_client(kafka) as admin:
        running = [url for role in ROLES for url in await worker_urls(admin, kafka.group(role))]
    written = [await _ends(kafka, topic, partitions) for topic in kafka.changelogs]
    if running or any(any(ends.values()) for ends in written):
        raise UserError(f"The deployment {kafka.prefix} has tables already. Choose a new --prefix.")
    rows, origin = Counter[tuple[str, int]](), secrets.token_bytes(16)
    places = [(topic, partition) for topic in kafka.changelogs for partition in range(partitions)]

    def heads(*, whole: bool) -> Outbox:
        outbox = Outbox()
        for topic, partition in places:
            # What a surviving verdict topic holds is counted again, which brings the rest back.
            positions = {kafka.verdicts: 0} if topic == kafka.changelog("ledger") else {}
            # No worker starts on a table whose head has the wrong count.
            count = rows[topic, partition] if whole else -1
            head = HeadRow(None, origin, count, partitions, positions, False)
            outbox[topic, partition].append((HEAD, encode(head)))
        return outbox

    async with AIOKafkaProducer(**kafka.connection(), **kafka.producing()) as producer:
        await heads(whole=False).deliver(producer)
        while run := list(islice(entries, 2000)):
            outbox = Outbox()
            for entry in run:
                own = (kafka.changelog("ledger"), key_hash(entry.player_id or "") % partitions)
                for to in places if entry.player_id is None else [own]:
                    outbox[to].append((entry.key, _moved(entry)))
                    rows[to] += 1
            await outbox.deliver(producer)
        outbox = Outbox()
        if not any((await _ends(kafka, kafka.policies, 1)).values()):
            outbox[kafka.policies, 0] = [(secrets.token_hex().encode(), v) for v in header.policies]
        await outbox.deliver(producer)
        if resume:
            await _resume_at(kafka, header.chat_offsets)
        await heads(whole=True).deliver(producer)
    return partitions


def _moved(entry: Entry) -> bytes:
    """An unfinished erasure stands before all of the new topics."""
    if not entry.key.startswith(PURGE):
        return entry.value
    purge = decode(entry.value, PurgeRow)
    return encode(PurgeRow(None, purge.player_id, purge.erased_at, -1))


async def _resume_at(kafka: KafkaSettings, offsets: dict[int, int]) -> None:
    chat = {TopicPartition(kafka.chat, partition): offset for partition, offset in offsets.items()}
    settings = {"group_id": kafka.group("judging"), "enable_auto_commit": False}
    async with AIOKafkaConsumer(**kafka.connection(), **settings) as consumer:
        consumer.assign(list(chat))
        await consumer.commit(chat)
