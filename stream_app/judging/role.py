"""The judging role: its agents, and what the routes may ask of it."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.cases import Complaint
from stream_app.contract.events import Event, digest
from stream_app.contract.player_data import Traces
from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.roles import JudgingError, UnavailableError
from stream_app.contract.rules import RulesInForce
from stream_app.contract.utterances import Line, Utterance
from stream_app.contract.verdicts import SCHEMA_VERSION, Erasure, NameVerdict, Verdict
from stream_app.judging.admit import AdmitAgent, Records
from stream_app.judging.contexts import ContextShard, tail_key
from stream_app.judging.judge import JudgeAgent
from stream_app.judging.migration import OldContexts
from stream_app.judging.model import LinesFailedError
from stream_app.judging.reports import report_of
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import match_partition, pack_events
from stream_app.kafka.role import WRITE_SECONDS, Role, within
from stream_app.kafka.rows import PurgeRow
from stream_app.kafka.settings import Deployment
from stream_app.moderation.context import place_in_context
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.names import judge_names
from stream_app.policy.rules import Policy

_MAX_WAITING_EVENTS = 4096
# What each further event of a batch adds to its time limit.
_SECONDS_AN_EVENT = 0.005


class JudgingRole(Role[ContextShard]):
    """Implements `contract.roles.Judging`."""

    def __init__(self, deployment: Deployment, moderator: Moderator, records: Records) -> None:
        kafka, context_ms = deployment.kafka, round(deployment.worker.context_hours * HOUR_MS)
        super().__init__(
            "judging",
            deployment,
            partial(ContextShard, partitions=deployment.topics.partitions, context_ms=context_ms),
            {kafka.admitted: Inbox(), kafka.chat: Inbox(aligned=True)},
            OldContexts(kafka),
        )
        self._judge = JudgeAgent(self, moderator)
        self.app.batch_agent(kafka.chat, AdmitAgent(self, records))
        self.app.batch_agent(kafka.admitted, self._judge)

    def match_partition(self, game: str | None, match_id: str) -> int:
        return match_partition(game, match_id, self.partitions)

    def use(self, policy: Policy) -> None:
        self._judge.moderator = replace(self._judge.moderator, policy=policy)

    def moderate_timeout(self, events: Sequence[Event]) -> float:
        return self.deployment.worker.moderate_timeout + (len(events) - 1) * _SECONDS_AN_EVENT

    async def moderate(self, events: Sequence[Event]) -> list[Verdict]:
        requests, timeout = self._judge.publisher.requests, self.moderate_timeout(events)
        now, names, parcels = now_ms(), dict[int, str](), []
        places = defaultdict(list)
        for at, event in enumerate(events):
            places[self.match_partition(event.game, event.match_id)].append(at)
        for partition, own in places.items():
            to, name = (self.kafka.admitted, partition), uuid.uuid4().hex
            erased_at = self.shard(partition).erased_at
            waited = now - (self.consumer.partitions.waiting_since(*to) or now)
            if len(requests) >= _MAX_WAITING_EVENTS or waited > timeout * 1000:
                raise UnavailableError("The worker is overloaded.")
            parcels.append(
                (to, pack_events(now, [events[at] for at in own], erased_at, request=name))
            )
            names |= {at: f"{name}/{place}" for place, at in enumerate(own)}
        verdicts = {names[at]: asyncio.Future[Verdict]() for at in range(len(events))}
        requests |= verdicts
        try:
            async with within(timeout, "The verdict"):
                await asyncio.gather(*(self.producer.deliver_one(to, None, p) for to, p in parcels))
                return [await verdict for verdict in verdicts.values()]
        finally:
            for name in verdicts:
                requests.pop(name).cancel()

    async def try_conversation(self, events: Sequence[Event]) -> list[Verdict]:
        lines: list[Line] = []
        seen_by = self._judge.moderator.policy.seen_by
        return await self.try_lines(
            [place_in_context(e, lines, seen_by=seen_by(e)) for e in events]
        )

    async def try_lines(self, utterances: Sequence[Utterance]) -> list[Verdict]:
        try:
            return await self._judge.slow_lane.judge(self._judge.moderator, utterances, now_ms())
        except LinesFailedError:
            raise JudgingError("The model failed on one of these lines.") from None

    def covers(self, language: str) -> bool:
        return self._judge.moderator.coverage.covers(language)

    def judge_name(self, name: str, game: str | None) -> NameVerdict:
        return judge_names(self._judge.moderator, [name], game)[0]

    def rules(self, game: str | None, channel: str | None) -> RulesInForce:
        return self._judge.moderator.policy.in_force(game, channel)

    async def report(
        self, game: str | None, match_id: str, player_id: str, complaint: Complaint
    ) -> None:
        async with self._judge.slow_lane.turn():
            shard, key = self.shard(self.match_partition(game, match_id)), tail_key(game, match_id)
            lines = shard.lines(key + digest(player_id)) + shard.lines(key)
            moderator = self._judge.moderator
            report = await report_of(moderator, game, match_id, player_id, complaint, lines)
        to = (self.kafka.verdicts, self.player_partition(player_id))
        async with within(WRITE_SECONDS, "Kafka's acknowledgement"):
            await self.producer.deliver_one(to, player_id.encode(), encode(report))

    async def traces(self, partition: int, player_id: str) -> Traces:
        await asyncio.shield(self.state.flush())
        steps = self.scan(partition, lambda shard: shard.lines_of(player_id))
        return Traces([line async for lines in steps for line in lines], [])

    async def work_off(self) -> None:
        await self._judge.judge_long_lines()

    async def purged(self, partition: int, purges: list[PurgeRow]) -> None:
        """Pass the erasures on to the ledger. The verdict topic gets each from one partition."""
        outbox = Outbox()
        for purge in purges:
            own = self.player_partition(purge.player_id) == partition
            erasure = Erasure(
                player_id=purge.player_id, erased_at=purge.erased_at, schema_version=SCHEMA_VERSION
            )
            outbox[self.kafka.verdicts if own else self.kafka.erasures, partition].append(
                (purge.player_id.encode(), encode(erasure))
            )
        await self.producer.deliver(outbox)
