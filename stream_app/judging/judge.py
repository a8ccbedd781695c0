"""Judge: read and extend each match's context, and publish the verdicts."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.events import Event, digest, fingerprint
from stream_app.contract.roles import JudgingError
from stream_app.contract.utterances import Line, Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.judging.contexts import ContextShard, tail_key
from stream_app.judging.model import LinesFailedError, judge_in_slices
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import Parcel, unpack
from stream_app.kafka.role import Role
from stream_app.moderation.context import place_in_context
from stream_app.moderation.moderator import Moderator


class _Message(NamedTuple):
    event: Event
    partition: int
    offset: int
    parcel: Parcel
    # Its place in the parcel.
    place: int
    withheld: bool


@dataclass(slots=True)
class _Extension:
    """What a batch adds to a partition. The table gets it only once the verdicts are published."""

    tails: dict[bytes, list[Line]] = field(default_factory=dict)
    # What was read of the lines that busy lobbies pushed out, changed or not.
    pushed_out: dict[bytes, list[Line]] = field(default_factory=dict)
    fingerprints: set[bytes] = field(default_factory=set)
    offset: int = 0

    def own_lines(self, shard: ContextShard, match: bytes, player_id: str) -> list[Line]:
        key = match + digest(player_id)
        if key not in self.pushed_out:
            self.pushed_out[key] = shard.lines(key)
        return self.pushed_out[key]


class JudgeAgent:
    def __init__(self, role: Role[ContextShard], moderator: Moderator) -> None:
        self._role = role
        self._moderator = moderator
        # HTTP requests that wait for a verdict, by the name in their parcel.
        self.requests: dict[str, asyncio.Future[Verdict]] = {}

    async def __call__(self, batch: Batch) -> None:
        shards, topic = self._role.state.shards, self._role.kafka.admitted
        messages: list[_Message] = []
        positions: dict[int, int] = {}
        for partition, records in batch.items():
            shard = shards[partition]
            for record in records:
                parcel = unpack(record.value)
                if erasure := parcel.erasure:
                    await self._judge(messages, positions)
                    messages = []
                    shard.mark_erased(erasure.player_id, erasure.erased_at, record.offset)
                    shard.positions[topic] = record.offset + 1
                for place, event in enumerate(parcel.events):
                    erased = event.sent_at <= shard.erased_at(event.player_id)
                    withheld = erased or place in parcel.withheld
                    message = _Message(event, partition, record.offset, parcel, place, withheld)
                    messages.append(message)
                positions[partition] = record.offset + 1
        await self._judge(messages, positions)

    async def _judge(self, messages: list[_Message], positions: dict[int, int]) -> None:
        if not messages:
            return
        now, outbox, shards = now_ms(), Outbox(), self._role.state.shards
        while True:
            utterances, extensions = self._with_contexts(messages)
            try:
                verdicts = await judge_in_slices(self._moderator, utterances, now)
                break
            except LinesFailedError as failure:
                # From the start, so that failed lines stay out of their neighbours' contexts.
                for index, reason in failure.reasons.items():
                    self._reject(messages[index], reason, outbox)
                messages = [m for index, m in enumerate(messages) if index not in failure.reasons]
        await self._publish(messages, verdicts, outbox)
        self._report(messages, verdicts)
        # With no await between them, a transaction holds both the rows and their positions.
        for partition, extension in extensions.items():
            for key, lines in extension.tails.items():
                shards[partition].keep_tail(key, lines, extension.offset, now)
            for key, lines in extension.pushed_out.items():
                if lines != shards[partition].lines(key):
                    shards[partition].keep_tail(key, lines, extension.offset, now)
            if extension.fingerprints:
                shards[partition].remember(extension.fingerprints, extension.offset, now)
        for partition, position in positions.items():
            shards[partition].positions[self._role.kafka.admitted] = position

    def _with_contexts(
        self, messages: list[_Message]
    ) -> tuple[list[Utterance], dict[int, _Extension]]:
        shards, utterances = self._role.state.shards, []
        extensions: dict[int, _Extension] = defaultdict(_Extension)
        for event, partition, offset, _, _, withheld in messages:
            if withheld:
                utterances.append(Utterance(replace(event, text=""), ()))
                continue
            shard, extension = shards[partition], extensions[partition]
            key = tail_key(event.game, event.match_id)
            lines = extension.tails.get(key) or shard.lines(key)
            message = fingerprint(event.game, event.match_id, event.player_id, event.message_id)
            repeat = message in extension.fingerprints or message in shard.seen
            seen_by = self._moderator.policy.seen_by(event)
            own = partial(extension.own_lines, shard, key)
            utterances.append(
                place_in_context(event, lines, repeat=repeat, seen_by=seen_by, pushed_out=own)
            )
            if not repeat:
                extension.tails[key], extension.offset = lines, offset
                extension.fingerprints.add(message)
        return utterances, extensions

    async def _publish(
        self, messages: list[_Message], verdicts: list[Verdict], outbox: Outbox
    ) -> None:
        role, topic = self._role, self._role.kafka.verdicts
        for message, verdict in zip(messages, verdicts, strict=True):
            if message.withheld:
                _mark_erased(verdict)
            player_id = verdict.player_id
            outbox[topic, role.player_partition(player_id)].append(
                (player_id.encode(), encode(verdict))
            )
        await role.producer.deliver(outbox)

    def _reject(self, message: _Message, reason: str, outbox: Outbox) -> None:
        event, kafka = message.event, self._role.kafka
        origin = (kafka.admitted, message.partition, message.offset)
        if message.parcel.sources:
            origin = (kafka.chat, *message.parcel.sources[message.place])
        self._role.reject(outbox, Source(*origin, event.match_id.encode(), encode(event)), reason)
        if request := self._request(message):
            request.set_exception(JudgingError("The model failed on this message."))

    def _request(self, message: _Message) -> asyncio.Future[Verdict] | None:
        request = self.requests.get(message.parcel.request or "")
        return None if request is None or request.done() else request

    def _report(self, messages: list[_Message], verdicts: list[Verdict]) -> None:
        meters, now, parcel = self._role.meters, now_ms(), None
        for message, verdict in zip(messages, verdicts, strict=True):
            if message.parcel is not parcel:
                parcel = message.parcel
                meters.latency.observe(max(0, now - parcel.published_at) / 1000)
                if request := self._request(message):
                    request.set_result(verdict)
        meters.batch_size.observe(len(verdicts))
        for action, count in Counter(verdict.action for verdict in verdicts).items():
            meters.verdicts.labels(action).inc(count)
        for game, count in Counter(verdict.game for verdict in verdicts).items():
            if game is not None and game not in self._moderator.policy.games:
                meters.count_unnamed(game, count)


def _mark_erased(verdict: Verdict) -> None:
    """The text was never judged, so it is not allowed either."""
    verdict.erased, verdict.action, verdict.reasons = True, "block", ["erased"]
    verdict.assessed, verdict.categories, verdict.toxicity = False, {}, 0.0
