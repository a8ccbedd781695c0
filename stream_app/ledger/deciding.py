"""Publishing moderators' corrections, so that none overwrites another unseen."""

import asyncio
from collections.abc import Callable
from time import monotonic

from msgspec import UNSET, UnsetType
from msgspec.json import encode

from stream_app.clock import now_ms
from stream_app.contract.roles import ConflictError, NotStoredError
from stream_app.contract.verdicts import Correction
from stream_app.kafka.role import WRITE_SECONDS, Role, within
from stream_app.ledger.cases import CaseRow, case_key, fingerprint_of
from stream_app.ledger.players import PlayerShard

_FETCH_MS = 100


async def _until(role: Role[PlayerShard], condition: Callable[[], object]) -> None:
    while not condition():
        role.consumer.inboxes[role.kafka.verdicts].hurried_until = monotonic() + 0.2
        await asyncio.sleep(0.01)


async def caught_up(role: Role[PlayerShard], partition: int) -> None:
    """Until all that the partition's verdict topic holds now is counted."""
    # A fetch that ends just after the question may have been answered just before it.
    time = now_ms() + _FETCH_MS

    def is_counted() -> bool:
        role.shard(partition)
        return (role.consumer.partitions.as_of(role.kafka.verdicts, partition) or 0) > time

    await _until(role, is_counted)


class Decisions:
    def __init__(self, role: Role[PlayerShard]) -> None:
        self._role = role
        # By case. One outlives its request, since Kafka may still store it.
        self._under_way: dict[bytes, asyncio.Task[None]] = {}

    async def make(
        self, correction: Correction, replaces: int | UnsetType | None, judged_at: int | None
    ) -> Correction:
        role, key = self._role, case_key(correction)
        async with within(WRITE_SECONDS, "The count of this decision"):
            # Its verdict, or another decision, may be published and not yet counted.
            await caught_up(role, role.player_partition(correction.player_id))
            while key in self._under_way:
                await asyncio.wait([self._under_way[key]])
            if not self._is_counted(correction):
                raise NotStoredError("No verdict of this message is stored.")
            case = self._case(correction)
            standing = case.correction if case else None
            edited = case and case.verdict and judged_at not in (None, case.judged_at)
            if edited or replaces not in (UNSET, standing.corrected_at if standing else None):
                if standing and _says(standing) == _says(correction):
                    return standing
                raise ConflictError(
                    "Another decision was made, or the line was edited, since you saw this case."
                )
            # The latest correction wins even if an earlier owner's clock ran ahead.
            correction.corrected_at = max(
                correction.corrected_at, case.corrected_at + 1 if case else 0
            )
            task = self._under_way[key] = asyncio.create_task(self._publish(correction))
            task.add_done_callback(
                lambda _: (self._under_way.pop(key), task.cancelled() or task.exception())
            )
            await asyncio.shield(task)
        return correction

    async def _publish(self, correction: Correction) -> None:
        role, player_id = self._role, correction.player_id
        to = (role.kafka.verdicts, role.player_partition(player_id))
        await role.producer.deliver_one(to, player_id.encode(), encode(correction))

        def counts() -> bool:
            case = self._case(correction)
            stored = case is not None and case.corrected_at >= correction.corrected_at
            return stored or not self._is_counted(correction)

        await _until(role, counts)

    def _is_counted(self, correction: Correction) -> bool:
        return bool(self._shard(correction).find(correction.player_id, fingerprint_of(correction)))

    def _case(self, correction: Correction) -> CaseRow | None:
        return self._shard(correction).stored(case_key(correction), CaseRow)

    def _shard(self, correction: Correction) -> PlayerShard:
        return self._role.shard(self._role.player_partition(correction.player_id))


def _says(correction: Correction) -> tuple[object, ...]:
    """The same again is a retry of a request whose answer was lost."""
    return correction.moderator, correction.toxic, correction.note
