"""Judge: read and extend each match's context, and publish the verdicts."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.events import Event, digest, fingerprint, parse_event, withheld
from stream_app.contract.utterances import Line, Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.judging.contexts import ContextShard, LongRow, Receipt, tail_key
from stream_app.judging.model import LONG_TEXT, LinesFailedError, SlowLane, judge_in_slices
from stream_app.judging.publishing import Publisher
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.parcels import unpack
from stream_app.kafka.role import Role
from stream_app.moderation.context import place_in_context
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.rate import is_too_fast


class _Message(NamedTuple):
    event: Event
    receipt: Receipt
    withheld: bool
    # Its place in the admitted topic, and in its parcel.
    partition: int
    offset: int
    place: int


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
        self.moderator = moderator
        self.publisher = Publisher(role)
        self.slow_lane = SlowLane()
        self._deferred = asyncio.Event()

    async def __call__(self, batch: Batch) -> None:
        shards, kafka = self._role.state.shards, self._role.kafka
        messages: list[_Message] = []
        positions: dict[int, int] = {}
        for partition, records in batch.items():
            shard = shards[partition]
            for record in records:
                parcel, offset = unpack(record.value), record.offset
                if erasure := parcel.erasure:
                    await self._judge(messages, positions)
                    messages = []
                    shard.mark_erased(erasure.player_id, erasure.erased_at, offset)
                    shard.positions[kafka.admitted] = offset + 1
                for place, event in enumerate(parcel.events):
                    origin = (kafka.admitted, partition, offset)
                    if parcel.sources:
                        origin = (kafka.chat, *parcel.sources[place])
                    request = parcel.request and f"{parcel.request}/{place}"
                    receipt = Receipt(*origin, parcel.published_at, request)
                    erased = event.sent_at <= shard.erased_at(event.player_id)
                    erased |= place in parcel.withheld
                    messages.append(_Message(event, receipt, erased, partition, offset, place))
                positions[partition] = offset + 1
        await self._judge(messages, positions)

    async def judge_long_lines(self) -> None:
        """Each partition's in order. They wait in the table, so a new owner finds them."""
        while True:
            self._deferred.clear()
            waiting = [shard for shard in self._role.state.shards.values() if shard.waiting]
            self._role.meters.long_lines.set(sum(len(shard.waiting) for shard in waiting))
            for shard in waiting:
                await self._judge_long(shard)
                shard.put(shard.waiting.popleft(), None)
            if not waiting:
                await self._deferred.wait()

    async def _judge_long(self, shard: ContextShard) -> None:
        moderator = self.moderator
        try:
            async with self.slow_lane.turn():
                row = shard.long_line(shard.waiting[0])
                utterance = Utterance(parse_event(row.event), row.context)
                verdicts = await _verdicts(moderator, [utterance], [row.withheld], now_ms())
        except LinesFailedError as failure:
            await self.publisher.reject(utterance.event, row.receipt, failure.reasons[0])
        else:
            await self.publisher.publish(verdicts, [row.receipt], moderator.policy)

    async def _judge(self, messages: list[_Message], positions: dict[int, int]) -> None:
        if not messages:
            return
        now, shards, moderator = now_ms(), self._role.state.shards, self.moderator
        while True:
            utterances, extensions = self._with_contexts(messages)
            long = {at for at, each in enumerate(utterances) if _is_long(each)}
            quick = [at for at in range(len(messages)) if at not in long]
            erased = [messages[at].withheld for at in quick]
            try:
                verdicts = await _verdicts(moderator, [utterances[at] for at in quick], erased, now)
                break
            except LinesFailedError as failure:
                # From the start, so that failed lines stay out of their neighbours' contexts.
                failed = {quick[index]: reason for index, reason in failure.reasons.items()}
                for at, reason in failed.items():
                    await self.publisher.reject(messages[at].event, messages[at].receipt, reason)
                messages = [message for at, message in enumerate(messages) if at not in failed]
        receipts = [messages[at].receipt for at in quick]
        await self.publisher.publish(verdicts, receipts, moderator.policy)
        # With no await between them, a transaction holds both the rows and their positions.
        for at in sorted(long):
            event, receipt, _, partition, offset, place = messages[at]
            row = LongRow(None, encode(event), list(utterances[at].context), receipt)
            shards[partition].defer(row, offset, place)
            self._deferred.set()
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
        for event, _, is_erased, partition, offset, _ in messages:
            if is_erased:
                utterances.append(Utterance(withheld(event), ()))
                continue
            shard, extension = shards[partition], extensions[partition]
            key = tail_key(event.game, event.match_id)
            lines = extension.tails.get(key) or shard.lines(key)
            message = fingerprint(event.game, event.match_id, event.player_id, event.message_id)
            repeat = message in extension.fingerprints or message in shard.seen
            seen_by = self.moderator.policy.seen_by(event)
            own = partial(extension.own_lines, shard, key)
            utterances.append(
                place_in_context(event, lines, repeat=repeat, seen_by=seen_by, pushed_out=own)
            )
            if not repeat:
                extension.tails[key], extension.offset = lines, offset
                extension.fingerprints.add(message)
        return utterances, extensions


def _is_long(utterance: Utterance) -> bool:
    return len(utterance.event.text) > LONG_TEXT and not is_too_fast(utterance)


async def _verdicts(
    moderator: Moderator, utterances: list[Utterance], erased: list[bool], now: int
) -> list[Verdict]:
    verdicts = await judge_in_slices(moderator, utterances, now)
    for at, is_erased in enumerate(erased):
        if is_erased:
            verdicts[at] = moderator.refused(utterances[at], "erased", now)
            verdicts[at].erased = True
    return verdicts
