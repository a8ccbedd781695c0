"""The judging role: its agents, and what the routes may ask of it."""

import asyncio
import uuid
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
from stream_app.contract.utterances import Line
from stream_app.contract.verdicts import SCHEMA_VERSION, Erasure, NameVerdict, Verdict
from stream_app.judging.admit import AdmitAgent
from stream_app.judging.contexts import ContextShard, tail_key
from stream_app.judging.judge import JudgeAgent
from stream_app.judging.migration import OldContexts
from stream_app.judging.model import LinesFailedError, judge_in_slices
from stream_app.judging.reports import report_of
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import match_partition, pack
from stream_app.kafka.role import WRITE_SECONDS, Role, within
from stream_app.kafka.rows import PurgeRow
from stream_app.kafka.settings import Deployment
from stream_app.moderation.context import place_in_context
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.names import judge_names

_MAX_WAITING_REQUESTS = 2048


class JudgingRole(Role[ContextShard]):
    """Implements `contract.roles.Judging`."""

    def __init__(self, deployment: Deployment, moderator: Moderator) -> None:
        kafka, context_ms = deployment.kafka, round(deployment.worker.context_hours * HOUR_MS)
        super().__init__(
            "judging",
            deployment,
            partial(ContextShard, partitions=deployment.topics.partitions, context_ms=context_ms),
            {kafka.admitted: Inbox(), kafka.chat: Inbox(aligned=True)},
            OldContexts(kafka),
        )
        self.moderate_timeout = deployment.worker.moderate_timeout
        self._judge = JudgeAgent(self, moderator)
        self.app.batch_agent(kafka.chat, AdmitAgent(self))
        self.app.batch_agent(kafka.admitted, self._judge)

    def match_partition(self, game: str | None, match_id: str) -> int:
        return match_partition(game, match_id, self.partitions)

    async def moderate(self, event: Event) -> Verdict:
        requests, timeout, now = self._judge.publisher.requests, self.moderate_timeout, now_ms()
        to = (self.kafka.admitted, self.match_partition(event.game, event.match_id))
        withheld = [0] if event.sent_at <= self.shard(to[1]).erased_at(event.player_id) else []
        waiting_since = self.consumer.partitions.waiting_since(*to) or now
        if len(requests) >= _MAX_WAITING_REQUESTS or now - waiting_since > timeout * 1000:
            raise UnavailableError("The worker is overloaded.")
        if withheld:
            event = replace(event, text="")
        name = uuid.uuid4().hex
        parcel = pack(now, events=[event], withheld=withheld, request=name)
        verdict = requests[name] = asyncio.Future[Verdict]()
        try:
            async with within(timeout, "The verdict"):
                await self.producer.deliver_one(to, None, parcel)
                return await verdict
        finally:
            del requests[name]

    async def try_conversation(self, events: Sequence[Event]) -> list[Verdict]:
        lines: list[Line] = []
        moderator, verdicts = self._judge.moderator, []
        try:
            for event in events:
                async with self._judge.slow_lane.turn():
                    said = place_in_context(event, lines, seen_by=moderator.policy.seen_by(event))
                    verdicts += await judge_in_slices(moderator, [said], now_ms())
        except LinesFailedError:
            raise JudgingError("The model failed on a line of this conversation.") from None
        return verdicts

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
