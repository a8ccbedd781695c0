"""Publishing verdicts, and telling whoever waits for them."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.events import Event
from stream_app.contract.roles import JudgingError
from stream_app.contract.verdicts import Verdict
from stream_app.judging.contexts import ContextShard, Receipt
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.role import Role
from stream_app.policy.rules import Policy


class Publisher:
    def __init__(self, role: Role[ContextShard]) -> None:
        self._role = role
        # HTTP requests that wait for a verdict, by the name in their parcel and the event's place.
        self.requests: dict[str, asyncio.Future[Verdict]] = {}

    async def publish(
        self, verdicts: Sequence[Verdict], receipts: Sequence[Receipt], policy: Policy
    ) -> None:
        role, topic, outbox = self._role, self._role.kafka.verdicts, Outbox()
        for verdict in verdicts:
            player_id = verdict.player_id
            outbox[topic, role.player_partition(player_id)].append(
                (player_id.encode(), encode(verdict))
            )
        await role.producer.deliver(outbox)
        for receipt, verdict in zip(receipts, verdicts, strict=True):
            if receipt.request and (request := self._request(receipt)):
                request.set_result(verdict)
        self._measure(verdicts, receipts, policy)

    async def reject(self, event: Event, receipt: Receipt, reason: str) -> None:
        outbox, origin = Outbox(), (receipt.topic, receipt.partition, receipt.offset)
        self._role.reject(outbox, Source(*origin, event.match_id.encode(), encode(event)), reason)
        await self._role.producer.deliver(outbox)
        if request := self._request(receipt):
            request.set_exception(JudgingError("The model failed on this message."))

    def _request(self, receipt: Receipt) -> asyncio.Future[Verdict] | None:
        request = self.requests.get(receipt.request or "")
        return None if request is None or request.done() else request

    def _measure(
        self, verdicts: Sequence[Verdict], receipts: Sequence[Receipt], policy: Policy
    ) -> None:
        meters, now = self._role.meters, now_ms()
        for published_at in {receipt.published_at for receipt in receipts}:
            meters.latency.observe(max(0, now - published_at) / 1000)
        meters.batch_size.observe(len(verdicts))
        for (game, action), count in Counter((v.game, v.action) for v in verdicts).items():
            meters.verdicts.labels(action).inc(count)
            meters.game_verdicts.labels(meters.game(game), action).inc(count)
            if game is not None and game not in policy.games:
                meters.unnamed.labels(meters.game(game)).inc(count)
        offences = Counter((v.game, offence) for v in verdicts for offence in v.offences)
        for (game, offence), count in offences.items():
            meters.offences.labels(meters.game(game), offence).inc(count)
