"""The worker as the HTTP routes see it."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

import orjson
from aiokafka.errors import KafkaError
from prometheus_client import generate_latest

from stream_app.clock import now_ms
from stream_app.contract.events import Event, digest
from stream_app.contract.propensity import Propensity, propensity_of, window
from stream_app.contract.utterances import Line
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction, Erasure, Verdict
from stream_app.contract.worker import (
    Case,
    JudgingError,
    ReviewState,
    TableName,
    UnavailableError,
    UnknownMessageError,
)
from stream_app.judging.judge import JudgeAgent
from stream_app.judging.model_runner import LinesFailedError, ModelRunner
from stream_app.judging.parcels import match_partition, pack
from stream_app.kafka.faust.table import Table
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.settings import WorkerSettings
from stream_app.kafka.shard import Shard
from stream_app.ledger.count import key_of
from stream_app.moderation.context import place_in_context
from stream_app.worker.pipeline import Pipeline

S = TypeVar("S", bound=Shard)

_MAX_WAITING_REQUESTS = 2048
_WRITE_SECONDS = 3
_FETCH_MS = 100


@asynccontextmanager
async def _within(seconds: float, awaited: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except (TimeoutError, KafkaError):
        raise UnavailableError(f"{awaited} did not come within {seconds:g} s.") from None


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(0.01)


class Service:
    """Implements `domain.worker.Worker`."""

    def __init__(
        self, pipeline: Pipeline, judge: JudgeAgent, model: ModelRunner, settings: WorkerSettings
    ) -> None:
        self._pipeline = pipeline
        self._consumer = pipeline.consumer
        self._requests = judge.requests
        self._model = model
        self._settings = settings
        self.moderate_timeout = settings.moderate_timeout

    def health(self) -> str | None:
        seconds, what = self._consumer.stall()
        return f"{what} for {seconds:.0f} s" if seconds > self._settings.stall_timeout / 4 else None

    def readiness(self) -> str | None:
        if not self._consumer.flowing:
            return "The worker is joining its group or recovering its tables."
        if not self._consumer.lease.held:
            return "Kafka has not confirmed that this worker owns its partitions."
        return None

    def metrics(self) -> bytes:
        metrics = self._pipeline.metrics
        metrics.ready.set(self.readiness() is None)
        metrics.lag.clear()
        for (topic, partition), lag in self._consumer.partitions.lags().items():
            metrics.lag.labels(topic, partition).set(lag)
        return generate_latest(metrics.registry)

    def owners(self, table: TableName) -> Sequence[str | None]:
        self._require_ready()
        topic = self._pipeline.kafka.changelog(table)
        owned = getattr(self._pipeline, table).shards
        urls = {
            partition: url.rstrip("/")
            for url, topics in self._pipeline.app.assignor.table_metadata(topic).items()
            for partition in topics.get(topic, ())
        }
        try:
            return [
                None if partition in owned else urls[partition]
                for partition in range(self._pipeline.partitions)
            ]
        except KeyError:
            raise UnavailableError("Two workers have the same --advertised-url.") from None

    def match_partition(self, event: Event) -> int:
        return match_partition(event, self._pipeline.partitions)

    def player_partition(self, player_id: str) -> int:
        return self._pipeline.player_partition(player_id)

    async def moderate(self, event: Event) -> Verdict:
        pipeline, timeout, now = self._pipeline, self.moderate_timeout, now_ms()
        to = (pipeline.kafka.admitted, self.match_partition(event))
        self._shard(pipeline.contexts, to[1])
        waiting_since = self._consumer.partitions.waiting_since(*to) or now
        if len(self._requests) >= _MAX_WAITING_REQUESTS or now - waiting_since > timeout * 1000:
            raise UnavailableError("The worker is overloaded.")
        withheld = [0] if pipeline.is_withheld(event) else []
        if withheld:
            event = replace(event, text="")
        name = uuid.uuid4().hex
        parcel = pack(now, events=[event], withheld=withheld, request=name)
        verdict = self._requests[name] = asyncio.Future[Verdict]()
        try:
            async with _within(timeout, "The verdict"):
                await pipeline.producer.deliver_one(to, None, parcel)
                return await verdict
        finally:
            del self._requests[name]

    async def try_conversation(self, events: Sequence[Event]) -> list[Verdict]:
        lines: list[Line] = []
        try:
            return await self._model.judge(
                [place_in_context(event, lines) for event in events], now_ms()
            )
        except LinesFailedError:
            raise JudgingError("The model failed on a line of this conversation.") from None

    async def propensity(self, player_id: str, until: int) -> Propensity:
        partition = self.player_partition(player_id)
        as_of = await self._as_of(partition)
        counts = self._shard(self._pipeline.players, partition).counts(player_id, window(until))
        return propensity_of(player_id, counts, until, as_of)

    async def propensities(
        self, partition: int, until: int, min_messages: int
    ) -> AsyncIterator[list[Propensity]]:
        table, as_of = self._pipeline.players, await self._as_of(partition)
        shard = self._shard(table, partition)
        for players in shard.all_counts(window(until)):
            yield [
                propensity_of(player_id, counts, until, as_of)
                for player_id, counts in players
                if counts.messages >= min_messages
            ]
            if self._shard(table, partition) is not shard:
                raise UnavailableError("The partition moved during the scan.")

    async def cases(
        self,
        partition: int,
        *,
        player_id: str | None,
        state: ReviewState | None,
        before: str | None,
        limit: int,
    ) -> list[Case]:
        return self._shard(self._pipeline.players, partition).cases(player_id, state, before, limit)

    async def correct(self, correction: Correction) -> None:
        player_id, key, asked_at = correction["player_id"], key_of(correction), now_ms()
        to = (self._pipeline.kafka.verdicts, self.player_partition(player_id))

        def message() -> Any:
            return self._shard(self._pipeline.players, to[1]).row(key)

        def has_caught_up() -> bool:
            # A fetch that ends just after the question may have been answered just before it.
            return (self._consumer.partitions.as_of(*to) or 0) > asked_at + _FETCH_MS

        async with _within(_WRITE_SECONDS, "The count of this message"):
            # Its verdict may be published and not yet counted.
            await _until(lambda: message() or has_caught_up())
            if message() is None:
                raise UnknownMessageError("No verdict of this message is stored.")
            # The latest correction wins even if an earlier owner's clock ran ahead.
            stamp = max(correction["corrected_at"], (message().corrected_at or 0) + 1)
            correction["corrected_at"] = stamp
            value = orjson.dumps(correction)
            await self._pipeline.producer.deliver_one(to, player_id.encode(), value)
            await _until(lambda: (row := message()) is None or (row.corrected_at or 0) >= stamp)

    async def erase(self, player_id: str) -> int:
        self._require_ready()
        now, outbox = now_ms(), Outbox()
        erasure: Erasure = {
            "kind": "erasure",
            "player_id": player_id,
            "erased_at": now,
            "schema_version": SCHEMA_VERSION,
        }
        for partition in range(self._pipeline.partitions):
            outbox[self._pipeline.kafka.admitted, partition] = [(None, pack(now, erasure=erasure))]
        async with _within(_WRITE_SECONDS, "Kafka's acknowledgement"):
            await self._pipeline.producer.deliver(outbox)
        return now

    async def has_erased(
        self, table: TableName, partition: int, player_id: str, erased_at: int
    ) -> bool:
        shard: Shard = self._shard(getattr(self._pipeline, table), partition)
        return shard.erased.get(digest(player_id), 0) >= erased_at

    def _require_ready(self) -> None:
        if reason := self.readiness():
            raise UnavailableError(reason)

    def _shard(self, table: Table[S], partition: int) -> S:
        self._require_ready()
        if partition not in table.shards:
            raise UnavailableError("The partition has moved to another worker.")
        return table.shards[partition]

    async def _as_of(self, partition: int) -> int:
        """It is unknown only until the partition's next fetch."""
        topic = self._pipeline.kafka.verdicts
        async with _within(_WRITE_SECONDS, "A fetch of the verdict topic"):
            while True:
                self._shard(self._pipeline.players, partition)
                if as_of := self._consumer.partitions.as_of(topic, partition):
                    return as_of
                await asyncio.sleep(0.01)
