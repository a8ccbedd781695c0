"""Proof that this worker still owns its partitions.

Fault: a worker that wakes from a freeze, or is cut off from Kafka, answers from stale tables.
"""

from time import monotonic
from typing import Any

# Faust's 60 s would be the time to take over. Stock brokers refuse a session under 6 s.
SESSION_SECONDS = 6
HEARTBEAT_SECONDS = 0.5
_LEASE_SECONDS = SESSION_SECONDS - 1.5


class Lease:
    """Renewed by joining the group, and by each heartbeat that its coordinator accepts."""

    def __init__(self) -> None:
        self.renewed_at = monotonic()

    def follow(self, coordinator: Any) -> None:
        heartbeat = coordinator._do_heartbeat

        async def renew() -> bool:
            # The answer may be read long after it was given, so the lease runs from the request.
            sent_at = monotonic()
            if accepted := await heartbeat():
                self.renewed_at = sent_at
            return bool(accepted)

        coordinator._do_heartbeat = renew

    @property
    def held(self) -> bool:
        return monotonic() < self.renewed_at + _LEASE_SECONDS
