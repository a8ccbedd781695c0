"""Judge: read and extend each match's context, and publish the verdicts."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.events import Event, digest, match_key, message_digest
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.contract.worker import JudgingError
from stream_app.judging.contexts import LineRow, line_key
from stream_app.judging.model_runner import LinesFailedError, ModelRunner
from stream_app.judging.parcels import Parcel, unpack
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.shard import FORMAT_VERSION, Changes
from stream_app.moderation.context import place_in_context
from stream_app.worker.erasure import erase
from stream_app.worker.pipeline import Pipeline

_CACHED_MATCHES = 8192
# A write costs much for each partition, and little for each line.
_DEFERRED_LINES = 256
# A position is a record's offset followed by the event's index in that record.
_INDEX_BITS = 8


class _Message(NamedTuple):
    event: Event
    partition: int
    position: int
    parcel: Parcel
    withheld: bool


class JudgeAgent:
    def __init__(self, pipeline: Pipeline, model: ModelRunner, context_ms: int) -> None:
        self._pipeline = pipeline
        self._model = model
        self._context_ms = context_ms
        # HTTP requests that wait for a verdict, by the name in their parcel.
        self.requests: dict[str, asyncio.Future[Verdict]] = {}

    async def __call__(self, batch: Batch) -> None:
        async with self._pipeline.contexts.lock:
            messages: list[_Message] = []
            for partition, records in batch.items():
                for record in records:
                    parcel = unpack(record.value)
                    if parcel.erasure is None:
                        messages += self._messages(parcel, partition, record.offset)
                    else:
                        await self._judge(messages)
                        messages = []
                        await erase(self._pipeline, partition, parcel.erasure)
            await self._judge(messages)

    def _messages(self, parcel: Parcel, partition: int, offset: int) -> list[_Message]:
        erased = self._pipeline.contexts.shards[partition].erased
        return [
            _Message(
                event,
                partition,
                offset << _INDEX_BITS | index,
                parcel,
                index in parcel.withheld
                or (bool(erased) and event.sent_at <= erased.get(digest(event.player_id), 0)),
            )
            for index, event in enumerate(parcel.events)
        ]

    async def _judge(self, messages: list[_Message]) -> None:
        if not messages:
            return
        table, now = self._pipeline.contexts, now_ms()
        utterances, changes = self._extend_contexts(messages, now)
        # Earlier batches' lines are written meanwhile, once there are enough of them.
        due = sum(map(len, table.deferred.values())) >= _DEFERRED_LINES
        writing = [asyncio.create_task(table.write({}))] if due else []
        try:
            verdicts = await self._model.judge(utterances, now)
        except LinesFailedError as failure:
            await asyncio.gather(*writing)
            await self._judge_without(messages, failure.reasons)
            return
        await self._publish(messages, verdicts)
        self._report(messages, verdicts)
        await asyncio.gather(*writing)
        table.defer(changes)
        for partition, rows in table.deferred.items():
            table.shards[partition].trim_cache(_CACHED_MATCHES // len(table.shards), rows)

    async def _judge_without(self, messages: list[_Message], failed: dict[int, str]) -> None:
        """Start again from the disk, so that failed lines stay out of their neighbours' context."""
        table, outbox = self._pipeline.contexts, Outbox()
        for index, reason in failed.items():
            self._reject(messages[index], reason, outbox)
        await table.write({}, outbox)
        for shard in table.shards.values():
            shard.trim_cache(0)
        await self._judge([m for index, m in enumerate(messages) if index not in failed])

    async def _publish(self, messages: list[_Message], verdicts: list[Verdict]) -> None:
        pipeline, outbox, topic = self._pipeline, Outbox(), self._pipeline.kafka.verdicts
        for message, verdict in zip(messages, verdicts, strict=True):
            if message.withheld:
                _mark_erased(verdict)
            player_id = message.event.player_id
            outbox[topic, pipeline.player_partition(player_id)].append(
                (player_id.encode(), encode(verdict))
            )
        await pipeline.producer.deliver(outbox)

    def _extend_contexts(
        self, messages: list[_Message], now: int
    ) -> tuple[list[Utterance], dict[int, Changes]]:
        shards, deferred = self._pipeline.contexts.shards, self._pipeline.contexts.deferred
        expires_at = now + self._context_ms
        utterances = []
        changes: dict[int, Changes] = defaultdict(dict)
        for event, partition, position, _, withheld in messages:
            if withheld:
                utterances.append(Utterance(replace(event, text=""), ()))
                continue
            shard, written = shards[partition], changes[partition]
            match = digest(match_key(event.game, event.match_id))
            message = message_digest(event.game, event.match_id, event.player_id, event.message_id)
            key = line_key(digest(event.player_id), message)
            stored = written.get(key) or deferred.get(partition, {}).get(key) or shard.look_up(key)
            # Stored at this very position, it is no repeat: we are replaying after a fault.
            repeat = stored is not None and stored.position != position
            lines = shard.kept_lines(match, position)
            utterances.append(place_in_context(event, lines, repeat=repeat))
            if stored is None:
                written[key] = LineRow(FORMAT_VERSION, expires_at, match, position, now, *lines[-1])
        return utterances, changes

    def _reject(self, message: _Message, reason: str, outbox: Outbox) -> None:
        event, kafka = message.event, self._pipeline.kafka
        offset, index = divmod(message.position, 1 << _INDEX_BITS)
        origin = (kafka.admitted, message.partition, offset)
        if message.parcel.sources:
            origin = (kafka.chat, *message.parcel.sources[index])
        source = Source(*origin, event.match_id.encode(), encode(event))
        self._pipeline.reject(outbox, source, reason)
        if request := self._request(message):
            request.set_exception(JudgingError("The model failed on this message."))

    def _request(self, message: _Message) -> asyncio.Future[Verdict] | None:
        request = self.requests.get(message.parcel.request or "")
        return None if request is None or request.done() else request

    def _report(self, messages: list[_Message], verdicts: list[Verdict]) -> None:
        metrics, now, parcel = self._pipeline.metrics, now_ms(), None
        for message, verdict in zip(messages, verdicts, strict=True):
            if message.parcel is not parcel:
                parcel = message.parcel
                metrics.latency.observe(max(0, now - parcel.published_at) / 1000)
                if request := self._request(message):
                    request.set_result(verdict)
        metrics.batch_size.observe(len(verdicts))
        for action, count in Counter(verdict["action"] for verdict in verdicts).items():
            metrics.verdicts.labels(action).inc(count)


def _mark_erased(verdict: Verdict) -> None:
    """The text was never judged, so it is not allowed either."""
    verdict.update(
        {"erased": True, "action": "block", "assessed": False, "categories": {}, "toxicity": 0.0}
    )
    verdict["reasons"] = ["erased"]
