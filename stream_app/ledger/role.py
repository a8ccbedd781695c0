"""The ledger role: its agent, and what the routes may ask of it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial

from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.propensity import Propensity, propensity_of, window
from stream_app.contract.roles import Case, ReviewState, UnavailableError, UnknownMessageError
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction, Erasure
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import pack
from stream_app.kafka.role import WRITE_SECONDS, Role, within
from stream_app.kafka.settings import Deployment
from stream_app.ledger.cases import CaseRow, case_key, fingerprint_of
from stream_app.ledger.count import CountAgent
from stream_app.ledger.migration import OldPlayers
from stream_app.ledger.players import PlayerShard

_FETCH_MS = 100
# No player waits for a count, and each batch costs a transaction for each partition.
_LINGER_SECONDS = 0.5
_BATCH_BYTES = 3 * 2**20


async def _until(condition: Callable[[], object]) -> None:
    while not condition():
        await asyncio.sleep(0.01)


class LedgerRole(Role[PlayerShard]):
    """Implements `contract.roles.Ledger`."""

    def __init__(self, deployment: Deployment) -> None:
        kafka = deployment.kafka
        verdicts = Inbox(linger=_LINGER_SECONDS, batch_bytes=_BATCH_BYTES)
        super().__init__(
            "ledger",
            deployment,
            partial(PlayerShard, partitions=deployment.topics.partitions),
            {kafka.verdicts: verdicts, kafka.erasures: Inbox()},
            OldPlayers(kafka),
        )
        count = CountAgent(self)
        self.app.batch_agent(kafka.verdicts, count)
        self.app.batch_agent(kafka.erasures, count)

    async def propensity(self, player_id: str, until: int) -> Propensity:
        partition = self.player_partition(player_id)
        as_of = await self._as_of(partition)
        counts = self.shard(partition).counts(player_id, window(until))
        return propensity_of(player_id, counts, until, as_of)

    async def propensities(
        self, partition: int, until: int, min_messages: int
    ) -> AsyncIterator[list[Propensity]]:
        as_of = await self._as_of(partition)
        shard = self.shard(partition)
        for players in shard.all_counts(window(until)):
            yield [
                propensity_of(player_id, counts, until, as_of)
                for player_id, counts in players
                if counts.messages >= min_messages
            ]
            if self.shard(partition) is not shard:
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
        return self.shard(partition).cases(player_id, state, before, limit)

    async def correct(self, correction: Correction) -> None:
        player_id, asked_at = correction.player_id, now_ms()
        to = (self.kafka.verdicts, self.player_partition(player_id))

        def is_counted() -> bool:
            return self.shard(to[1]).find(player_id, fingerprint_of(correction)) is not None

        def corrected_at() -> int:
            case = self.shard(to[1]).stored(case_key(correction), CaseRow)
            return case.corrected_at if case else 0

        def has_caught_up() -> bool:
            # A fetch that ends just after the question may have been answered just before it.
            return (self.consumer.partitions.as_of(*to) or 0) > asked_at + _FETCH_MS

        async with within(WRITE_SECONDS, "The count of this message"):
            # Its verdict may be published and not yet counted.
            await _until(lambda: is_counted() or has_caught_up())
            if not is_counted():
                raise UnknownMessageError("No verdict of this message is stored.")
            # The latest correction wins even if an earlier owner's clock ran ahead.
            stamp = correction.corrected_at = max(correction.corrected_at, corrected_at() + 1)
            await self.producer.deliver_one(to, player_id.encode(), encode(correction))
            await _until(lambda: corrected_at() >= stamp or not is_counted())

    async def erase(self, player_id: str) -> int:
        """Any match may hold the player's lines, so the erasure goes to all of judging first."""
        now, outbox = now_ms(), Outbox()
        self.require_available()
        erasure = Erasure(player_id=player_id, erased_at=now, schema_version=SCHEMA_VERSION)
        for partition in range(self.partitions):
            outbox[self.kafka.admitted, partition] = [(None, pack(now, erasure=erasure))]
        async with within(WRITE_SECONDS, "Kafka's acknowledgement"):
            await self.producer.deliver(outbox)
        return now

    async def has_erased(self, partition: int, player_id: str, erased_at: int) -> bool:
        return self.shard(partition).has_erased(player_id, erased_at)

    async def _as_of(self, partition: int) -> int:
        """It is unknown only until the partition's next fetch."""
        async with within(WRITE_SECONDS, "A fetch of the verdict topic"):
            while True:
                self.shard(partition)
                if as_of := self.consumer.partitions.as_of(self.kafka.verdicts, partition):
                    return as_of
                await asyncio.sleep(0.01)
