"""Proof that this worker still owns its partitions.

Fault: Faust has no fencing. A worker that wakes from a freeze overwrites what the next owner
wrote, and answers from stale tables.
"""

import asyncio
from time import monotonic
from typing import Any

from stream_app.contract.errors import UserError
from stream_app.kafka.faust.fatal import die

# Faust's 60 s would be the time to take over. Stock brokers refuse a session under 6 s.
SESSION_SECONDS = 6
HEARTBEAT_SECONDS = 0.5
# Leaves a write time to arrive before the coordinator can hand its partition on.
_LEASE_SECONDS = SESSION_SECONDS - 1.5
_NOT_A_MEMBER = -1


class Lease:
    """Renewed by each heartbeat that the group's coordinator accepts."""

    def __init__(self) -> None:
        self._generation: int | None = None
        self._renewed_at = monotonic()

    def follow(self, coordinator: Any) -> None:
        self._coordinator = coordinator
        self._heartbeat = coordinator._do_heartbeat
        coordinator._do_heartbeat = self._renew

    async def _renew(self) -> bool:
        # The answer may be read long after it was given, so the lease runs from the request.
        generation, sent_at = self._coordinator.generation, monotonic()
        accepted: bool = await self._heartbeat()
        if accepted:
            self._generation, self._renewed_at = generation, sent_at
        return accepted

    @property
    def age(self) -> float:
        return monotonic() - self._renewed_at

    @property
    def held(self) -> bool:
        return self._generation == self._coordinator.generation and self.age < _LEASE_SECONDS

    async def hold(self) -> None:
        """Wait out a broker's absence, but exit if the group has moved on without us."""
        while not self.held:
            if self._coordinator.generation == _NOT_A_MEMBER:
                die(UserError("it was dropped from its group with writes still to send"))
            await asyncio.sleep(0.02)
