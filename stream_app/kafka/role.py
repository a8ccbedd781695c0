"""What judging and the ledger have in common: a Faust app, a table, and their health."""

import asyncio
import faulthandler
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Generic, TypeVar, cast

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from prometheus_client import generate_latest

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName, UnavailableError
from stream_app.kafka import housekeeping
from stream_app.kafka.broker_clock import BrokerClock
from stream_app.kafka.dead_letters import Source, dead_letter, possible_senders
from stream_app.kafka.faust.app import App
from stream_app.kafka.faust.assignor import Assignor
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.faust.producer import Producer
from stream_app.kafka.metrics import Metrics
from stream_app.kafka.migration import OldTable, migrate
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.rows import PurgeRow
from stream_app.kafka.settings import Deployment
from stream_app.kafka.state import S, State
from stream_app.kafka.topics import key_hash

log = logging.getLogger(__name__)

T = TypeVar("T")

# How long a request waits for Kafka.
WRITE_SECONDS = 3
_STOP_SECONDS = 20


@asynccontextmanager
async def within(seconds: float, awaited: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except (TimeoutError, KafkaError):
        raise UnavailableError(f"{awaited} did not come within {seconds:g} s.") from None


class Role(Generic[S]):
    """Implements `contract.roles.Role`."""

    def __init__(
        self,
        name: RoleName,
        deployment: Deployment,
        opening: Callable[[Path], S],
        inboxes: Mapping[str, Inbox],
        old_table: OldTable[S],
    ) -> None:
        self.name = name
        self.deployment, self.kafka = deployment, deployment.kafka
        self.partitions = deployment.topics.partitions
        folder = deployment.worker.data_dir / self.kafka.prefix / name
        self.state = State(self.kafka, name, folder, opening)
        self.app = App(deployment, name, self.state, inboxes, self._own, self._skipped)
        self.consumer = cast(Consumer, self.app.consumer)
        self.producer = cast(Producer, self.app.producer)
        self.clock = BrokerClock(self.producer, self.kafka.erasures)
        self.meters = Metrics()
        for topic in inboxes:
            self.meters.skipped.labels(topic)
        self._assignor = cast(Assignor, self.app.assignor)
        self._old_table = old_table

    async def run(self, stopping: asyncio.Event) -> None:
        """Returns once `stopping` is set and its work is committed. A failure ends the process."""
        try:
            async with asyncio.TaskGroup() as group:
                starting = group.create_task(self.app.start())
                watching = group.create_task(self._watch())
                await stopping.wait()
                watching.cancel()
                async with asyncio.timeout(_STOP_SECONDS):
                    # Faust cannot stop a service that is still starting.
                    await self.app.tables.wait_until_tables_registered()
                    await self.app.stop()
                    await self.state.close()
                starting.cancel()
        except* TimeoutError:
            die(UserError(f"it did not finish its work within {_STOP_SECONDS} s of being stopped"))
        except* Exception as errors:
            die(errors.exceptions[0])

    async def _own(self) -> None:
        """Runs from the end of a recovery until the next rebalance."""
        state, consumer = self.state, self.consumer
        await self.clock.check()
        if not await migrate(self.deployment, state, self._old_table, consumer.note_progress):
            return
        await consumer.start_streams()
        log.info("The %s role is ready, with partitions %s", self.name, sorted(state.shards))
        await asyncio.gather(
            housekeeping.expire(state, self.clock, consumer.partitions.caught_up_to),
            housekeeping.purge(state, self.purged),
            housekeeping.stir(state),
            self.work_off(),
        )

    async def work_off(self) -> None:
        """Do the work that waits in the owned partitions' rows, until the next rebalance."""

    def _skipped(self, tp: TopicPartition, lost: int, found: int) -> None:
        self.meters.skipped.labels(tp.topic).inc(max(0, found - lost))
        cause = "deleted records before they were read" if found > lost else "lost records"
        log.error("Kafka has %s: %s[%d] goes on from %d, not %d.", cause, *tp, found, lost)

    async def purged(self, partition: int, purges: list[PurgeRow]) -> None:
        """Called once a partition holds no line of these players."""

    async def _watch(self) -> None:
        stall_timeout = self.deployment.worker.stall_timeout
        try:
            while True:
                # A loop that is blocked cannot notice it. This prints the stacks, and exits with 1.
                faulthandler.dump_traceback_later(stall_timeout + 2, exit=True)
                await asyncio.sleep(1)
                seconds, what = self.consumer.stall()
                if seconds > stall_timeout:
                    raise UserError(f"{what} for {seconds:.0f} s")
        finally:
            faulthandler.cancel_dump_traceback_later()

    # For the agents

    def player_partition(self, player_id: str) -> int:
        return key_hash(player_id) % self.partitions

    def erased_at(self, player_id: str) -> int:
        """Every partition learns of every erasure, so any one of ours can say."""
        for shard in self.state.shards.values():
            return shard.erased_at(player_id)
        return 0

    def reject(
        self, outbox: Outbox, source: Source, reason: str, sender: str | None = None
    ) -> None:
        withhold = any(map(self.erased_at, {*possible_senders(source), sender or ""}))
        partition = source.partition % self.deployment.topics.dead_letter_partitions
        outbox[self.kafka.dead_letters, partition].append(
            dead_letter(source, reason, withhold=withhold)
        )
        self.meters.dead_letters.inc()

    # For the routes

    def health(self) -> str | None:
        seconds, what = self.consumer.stall()
        stalled = seconds > self.deployment.worker.stall_timeout / 4
        return f"{what} for {seconds:.0f} s" if stalled else None

    def readiness(self) -> str | None:
        # A new worker can answer sooner, but a rolling restart must wait for its copies.
        warming = None if self.consumer.settled else f"The {self.name} role is catching up."
        return self._unavailability() or warming

    def metrics(self) -> bytes:
        meters = self.meters
        meters.ready.set(self.readiness() is None)
        meters.lag.clear()
        for (topic, partition), lag in self.consumer.partitions.lags().items():
            meters.lag.labels(topic, partition).set(lag)
        return generate_latest(meters.registry)

    def owners(self) -> Sequence[str | None]:
        self.require_available()
        owned, urls = self.state.shards, self._assignor.owners
        owners = [None if partition in owned else url for partition, url in enumerate(urls)]
        if self.deployment.url in owners:
            raise UnavailableError("Two workers have the same --advertised-url.")
        return owners

    def shard(self, partition: int) -> S:
        self.require_available()
        if partition not in self.state.shards:
            raise UnavailableError("The partition has moved to another worker.")
        return self.state.shards[partition]

    async def scan(self, partition: int, steps: Callable[[S], Iterable[T]]) -> AsyncIterator[T]:
        """Read a partition a step at a time, while the agents go on."""
        shard = self.shard(partition)
        for step in steps(shard):
            yield step
            await asyncio.sleep(0)
            if self.shard(partition) is not shard:
                raise UnavailableError("The partition moved during the scan.")

    def _unavailability(self) -> str | None:
        if not self.consumer.flowing:
            return f"The {self.name} role is joining its group or recovering its table."
        if not self.consumer.lease.held:
            return "Kafka has not confirmed that this worker owns its partitions."
        return None

    def require_available(self) -> None:
        if reason := self._unavailability():
            raise UnavailableError(reason)
