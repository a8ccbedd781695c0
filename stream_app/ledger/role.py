"""The ledger role: its agent, and what the routes may ask of it."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from msgspec import UnsetType

from stream_app.clock import now_ms
from stream_app.contract.cases import Case, CaseFilter, Overview
from stream_app.contract.player_data import OwnRows, Traces
from stream_app.contract.propensity import Day, Propensity, propensity_of, window
from stream_app.contract.roles import NotStoredError, UnavailableError
from stream_app.contract.sanctions import PastSanction, Sanction, Standing
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction, Erasure
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import pack
from stream_app.kafka.role import WRITE_SECONDS, Role, within
from stream_app.kafka.settings import Deployment
from stream_app.ledger import reading
from stream_app.ledger.announcing import announce
from stream_app.ledger.cases import MOST_URGENT
from stream_app.ledger.count import CountAgent
from stream_app.ledger.days import Days
from stream_app.ledger.deciding import Decisions, caught_up
from stream_app.ledger.migration import OldPlayers
from stream_app.ledger.player_data import own_rows, traces_in_cases
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.standing import Conduct, SanctionRow, sanction_key
from stream_app.ledger.tallies import TallyRow, tallies_of
from stream_app.policy.rules import Policy

# No player waits for a count, and each batch costs a transaction for each partition.
_LINGER_SECONDS = 0.5
_BATCH_BYTES = 3 * 2**20


class LedgerRole(Role[PlayerShard]):
    """Implements `contract.roles.Ledger`."""

    def __init__(self, deployment: Deployment, policy: Policy) -> None:
        kafka = deployment.kafka
        verdicts = Inbox(linger=_LINGER_SECONDS, batch_bytes=_BATCH_BYTES)
        super().__init__(
            "ledger",
            deployment,
            partial(PlayerShard, partitions=deployment.topics.partitions),
            {kafka.verdicts: verdicts, kafka.erasures: Inbox()},
            OldPlayers(kafka),
        )
        self._count = CountAgent(self, policy)
        self._decisions = Decisions(self)
        self.app.batch_agent(kafka.verdicts, self._count)
        self.app.batch_agent(kafka.erasures, self._count)

    def use(self, policy: Policy) -> None:
        self._count.policy = policy

    def metrics(self) -> bytes:
        waiting = [reading.queue_of(shard) for shard in self.state.shards.values()]
        for urgency in range(MOST_URGENT + 1):
            times = [queue[urgency] for queue in waiting if urgency in queue]
            self.meters.queue_age.labels(urgency).set(
                max(0, now_ms() - min(times, default=now_ms())) / 1000
            )
        counts = (c for s in self.state.shards.values() for c in reading.overview_of(s).counts)
        self.meters.pending.clear()
        for count in counts:
            if count.state == "pending":
                self.meters.pending.labels(count.category or "any").inc(count.cases)
        self.meters.pending.labels("any")
        return super().metrics()

    async def work_off(self) -> None:
        await announce(self)

    # Counts

    async def propensity(self, player_id: str, until: int, game: str | None) -> Propensity:
        partition = self.player_partition(player_id)
        as_of = await self._as_of(partition)
        counts = reading.counts_of(self.shard(partition), player_id, window(until), game)
        return propensity_of(player_id, counts, until, as_of)

    async def propensities(
        self, partition: int, until: int, min_messages: int, game: str | None
    ) -> AsyncIterator[list[Propensity]]:
        as_of, steps = (
            await self._as_of(partition),
            partial(reading.all_counts, hours=window(until), game=game),
        )
        async for players in self.scan(partition, steps):
            yield [
                propensity_of(player_id, counts, until, as_of)
                for player_id, counts in players
                if counts.messages >= min_messages
            ]

    async def days(self, partition: int, game: str | None) -> list[Day]:
        days = Days()
        async for _ in self.scan(partition, partial(reading.count_days, days=days, game=game)):
            pass
        return days.result()

    # Cases

    async def cases(
        self, partition: int, wanted: CaseFilter, before: str | None, limit: int
    ) -> list[Case]:
        steps = partial(reading.listed_cases, wanted=wanted, before=before, limit=limit)
        return [case async for cases in self.scan(partition, steps) for case in cases]

    def overview(self, partition: int) -> Overview:
        return reading.overview_of(self.shard(partition))

    async def correct(
        self, correction: Correction, replaces: int | UnsetType | None, judged_at: int | None
    ) -> Correction:
        return await self._decisions.make(correction, replaces, judged_at)

    # Sanctions

    async def standing(self, player_id: str, game: str | None) -> Standing:
        as_of = await self._as_of(self.player_partition(player_id))
        standing = self._conduct(player_id).standing(game)
        standing.as_of = as_of
        return standing

    def sanctions(self, player_id: str) -> list[PastSanction]:
        return self._conduct(player_id).sanctions()

    async def impose(self, sanction: Sanction) -> Sanction:
        conduct = self._conduct(sanction.player_id)
        key = sanction_key(sanction.player_id, sanction.sanction_id)
        if not conduct.shard.row(key, SanctionRow):
            conduct.impose(sanction)
        return (await self._written(conduct.shard, key)).sanction

    async def lift(
        self, player_id: str, sanction_id: str, moderator: str, note: str | None
    ) -> Sanction:
        conduct, key = self._conduct(player_id), sanction_key(player_id, sanction_id)
        if not (row := conduct.shard.row(key, SanctionRow)):
            raise NotStoredError("That player has no sanction with this id.")
        conduct.lift(row, moderator, note, [])
        if not (lift := (await self._written(conduct.shard, key)).lift):
            raise UnavailableError("Partitions moved before the lift was stored.")
        return lift

    # A player's data

    async def own_rows(self, player_id: str) -> OwnRows:
        return own_rows(self._conduct(player_id))

    async def traces(self, partition: int, player_id: str) -> Traces:
        whole = Traces([], [])
        async for traces in self.scan(partition, partial(traces_in_cases, player_id=player_id)):
            whole.lines += traces.lines
            whole.reports += traces.reports
        return whole

    async def erase(self, player_id: str) -> int:
        """Any match may hold the player's lines, so the erasure goes to all of judging first."""
        partition, outbox = self.player_partition(player_id), Outbox()
        async with within(WRITE_SECONDS, "Kafka's acknowledgement"):
            await caught_up(self, partition)
            now, shard = await self.clock.ask(), self.shard(partition)
            # A backend's clock may be ahead of Kafka's, and its lines must not come back.
            tallies = shard.rows_under(tallies_of(player_id), TallyRow).values()
            erased_at = max(now, shard.erased_at(player_id) + 1, *(each.latest for each in tallies))
            erasure = Erasure(
                player_id=player_id, erased_at=erased_at, schema_version=SCHEMA_VERSION
            )
            for each in range(self.partitions):
                outbox[self.kafka.admitted, each] = [(None, pack(now, erasure=erasure))]
            await asyncio.shield(self.producer.deliver(outbox))
        return erased_at

    async def has_erased(self, partition: int, player_id: str, erased_at: int) -> bool:
        return self.shard(partition).has_erased(player_id, erased_at)

    def _conduct(self, player_id: str) -> Conduct:
        shard = self.shard(self.player_partition(player_id))
        return Conduct(shard, self._count.policy, player_id, now_ms())

    async def _written(self, shard: PlayerShard, key: bytes) -> SanctionRow:
        async with within(WRITE_SECONDS, "Kafka's acknowledgement"):
            written = await asyncio.shield(self.state.flush())
        if not (
            written
            and shard in self.state.shards.values()
            and (row := shard.stored(key, SanctionRow))
        ):
            raise UnavailableError("Partitions moved before the sanction was stored.")
        return row

    async def _as_of(self, partition: int) -> int:
        """It is unknown only until the partition's next fetch."""
        async with within(WRITE_SECONDS, "A fetch of the verdict topic"):
            while True:
                self.shard(partition)
                if as_of := self.consumer.partitions.as_of(self.kafka.verdicts, partition):
                    return as_of
                await asyncio.sleep(0.01)
