"""A role's copies of its table's partitions, and the fenced writes to those that it owns.

Each partition has one transactional id. Its new owner takes the id before it reads the changelog
to its end, after which Kafka refuses every write of an earlier owner, however late. A transaction
holds rows and the input positions that they cover, so it can be lost but never applied twice.
"""

import asyncio
import logging
import shutil
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from time import monotonic
from typing import Generic, TypeVar

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.hanging import abort_hanging
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.shard import Shard

log = logging.getLogger(__name__)

S = TypeVar("S", bound=Shard)

_MOST_FAILURES = 3
# Long enough for the rebalances of a restart. An unassigned copy is beyond any erasure's reach.
_UNASSIGNED_SECONDS = 600


class State(Generic[S]):
    def __init__(
        self, kafka: KafkaSettings, role: RoleName, folder: Path, opening: Callable[[Path], S]
    ) -> None:
        self._kafka = kafka
        self._role = role
        self.folder = folder
        self._opening = opening
        folder.mkdir(parents=True, exist_ok=True)
        # The open copies, and those of them that this process owns and has recovered.
        self.copies: dict[int, S] = {}
        self.shards: dict[int, S] = {}
        # The copies that have caught up with the changelog, and were found sound.
        self.warm: set[int] = set()
        # Keeps housekeeping out of a batch that spans several turns of the loop.
        self.lock = asyncio.Lock()
        # Asks for a rebalance, after which the table is recovered again.
        self.rejoin: Callable[[], None] = lambda: None
        self._writing = asyncio.Lock()
        self._writers: dict[int, AIOKafkaProducer] = {}
        self._broken = False
        self.writing_since: float | None = None
        # Of each partition, since its last good write.
        self._failures = Counter[int]()
        self._unsound: set[int] = set()
        self._rebuilt: set[int] = set()
        self._assigned_at = monotonic()

    def on_disk(self) -> set[int]:
        return {int(path.name) for path in self.folder.iterdir() if path.name.isdigit()}

    def assign(self, partitions: Collection[int]) -> None:
        """Open the copies of these partitions, and close the others."""
        self.shards, self._assigned_at = {}, monotonic()
        for partition in self.copies.keys() - set(partitions) | self._unsound:
            self.copies.pop(partition).disk.close()
            self.warm.discard(partition)
            del self._failures[partition]
        for partition in self._unsound:
            shutil.rmtree(self.folder / str(partition))
        self._rebuilt |= self._unsound
        self._unsound = set()
        for partition in partitions:
            if partition not in self.copies:
                self.copies[partition] = self._opening(self.folder / str(partition))
            self.copies[partition].distrust()

    def drop_unassigned(self) -> None:
        if monotonic() > self._assigned_at + _UNASSIGNED_SECONDS:
            for partition in self.on_disk() - self.copies.keys():
                shutil.rmtree(self.folder / str(partition))

    async def fence(self, partitions: Collection[int]) -> None:
        """Shut out every earlier writer, and end any transaction that one left open."""
        async with self._writing:
            await self._stop_writers()
            self._writers = {
                partition: AIOKafkaProducer(
                    **self._kafka.connection(),
                    **self._kafka.producing(),
                    transactional_id=self._kafka.transactional_id(self._role, partition),
                )
                for partition in partitions
            }
            await asyncio.gather(*(writer.start() for writer in self._writers.values()))
            changelog = self._kafka.changelog(self._role)
            writers = {TopicPartition(changelog, n): each for n, each in self._writers.items()}
            await abort_hanging(self._kafka, writers)
            self._broken = False

    def check(self, partition: int) -> bool:
        """Whether a copy that has caught up is sound. If not, it is rebuilt."""
        if self.copies[partition].is_sound():
            self.warm.add(partition)
            self._rebuilt.discard(partition)
            return True
        changelog = f"{self._kafka.changelog(self._role)}[{partition}]"
        if partition in self._rebuilt:
            counts = self.copies[partition].row_counts
            raise UserError(f"{changelog} does not hold the rows that were written to it: {counts}")
        log.warning("The local copy of %s differs from it, and is rebuilt.", changelog)
        self.warm.discard(partition)
        self._unsound.add(partition)
        self.rejoin()
        return False

    def take_over(self) -> bool:
        """Own the fenced partitions, now that they are recovered, if all are sound."""
        if [partition for partition in self._writers if not self.check(partition)]:
            return False
        self.shards = {partition: self.copies[partition] for partition in self._writers}
        for shard in self.shards.values():
            shard.take_over()
        return True

    async def flush(self) -> bool:
        """Write every row that has been put. False if they must be worked out again."""
        async with self._writing:
            if self._broken:
                return False
            # A write that is cancelled leaves its outcome unknown, as a failed one does.
            self._broken, self.writing_since = True, monotonic()
            try:
                writes = [self._write(*owned) for owned in self.shards.items()]
                self._broken = not all(await asyncio.gather(*writes))
            # A request's error would end only the request, and leave the table unwritten.
            except Exception as error:
                die(error)
            finally:
                self.writing_since = None
            if self._broken:
                self.rejoin()
            return not self._broken

    async def _write(self, partition: int, shard: S) -> bool:
        if not (entries := shard.begin_write()):
            return True
        writer, outbox = self._writers[partition], Outbox()
        outbox[self._kafka.changelog(self._role), partition].extend(entries.items())
        try:
            await writer.begin_transaction()
            last = (await outbox.deliver(writer))[-1]
            await writer.commit_transaction()
        # aiokafka asserts on the state of a transaction that has failed meanwhile.
        except (KafkaError, AssertionError) as error:
            cause = type(error.__cause__ or error).__name__
            self._failures[partition] += 1
            if self._failures[partition] > _MOST_FAILURES:
                raise UserError(f"Kafka keeps refusing its table's writes ({cause})") from None
            log.warning("Kafka refused a write (%s), so the table is recovered again.", cause)
            return False
        shard.end_write(entries, last.offset + len(last.records) - 1)
        del self._failures[partition]
        return True

    async def _stop_writers(self) -> None:
        stops = [writer.stop() for writer in self._writers.values()]
        await asyncio.gather(*stops, return_exceptions=True)

    async def close(self) -> None:
        await self._stop_writers()
        self.assign(())
