"""What the HTTP routes may ask of a worker's two roles.

A role holds only its own partitions. The routes find a partition's owner with `owners` and ask
that worker. Every method raises `UnavailableError` rather than answer from partial state.
"""

from collections.abc import AsyncIterator, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.propensity import Propensity
from stream_app.contract.verdicts import Correction, NameVerdict, Verdict

# Judging is partitioned by match, and the ledger by player.
RoleName = Literal["judging", "ledger"]
ROLES: tuple[RoleName, ...] = ("judging", "ledger")
# `pending`: sent to review and not yet corrected. `unreviewed`: toxic, not sent, not corrected.
ReviewState = Literal["pending", "unreviewed", "confirmed", "overturned"]


class UnavailableError(UserError):
    """Starting, rebalancing, overloaded or no longer the owner: try again shortly."""


class UnknownMessageError(UserError):
    """No verdict is stored for this message."""


class JudgingError(UserError):
    """The model failed on this message, which became a dead letter."""


class Case(Struct):
    """A toxic, review or corrected message, with its verdict and its latest correction."""

    # None for a corrected message that was never flagged: only its counts were kept.
    verdict: Verdict | None
    correction: Correction | None
    state: ReviewState
    # Sorts cases as they are listed, across partitions too, and resumes a listing.
    cursor: str


class Role(Protocol):
    def health(self) -> str | None:
        """Why the role is not making progress, or None."""
        ...

    def readiness(self) -> str | None:
        """Why it cannot answer yet (topics, group, recovery), or None."""
        ...

    def metrics(self) -> bytes:
        """Prometheus text."""
        ...

    def owners(self) -> Sequence[str | None]:
        """For each partition, its owner's base URL, or None for this worker."""
        ...


class Judging(Role, Protocol):
    @property
    def moderate_timeout(self) -> float:
        """Seconds after which `moderate` gives up."""
        ...

    def match_partition(self, event: Event) -> int: ...

    async def moderate(self, event: Event) -> Verdict:
        """Judge an event of a match that this worker owns, and publish the verdict."""
        ...

    async def try_conversation(self, events: Sequence[Event]) -> list[Verdict]:
        """Judge events as one match, on any worker. Nothing is stored or published."""
        ...

    def judge_name(self, name: str, game: str | None) -> NameVerdict:
        """On any worker. Nothing is stored or published."""
        ...


class Ledger(Role, Protocol):
    def player_partition(self, player_id: str) -> int: ...

    async def propensity(self, player_id: str, until: int) -> Propensity:
        """Of a player whom this worker owns."""
        ...

    def propensities(
        self, partition: int, until: int, min_messages: int
    ) -> AsyncIterator[list[Propensity]]:
        """An owned partition's players who wrote in the window, unordered, in short runs."""
        ...

    async def cases(
        self,
        partition: int,
        *,
        player_id: str | None,
        state: ReviewState | None,
        before: str | None,
        limit: int,
    ) -> list[Case]:
        """An owned partition's cases with a cursor below `before`, newest first."""
        ...

    async def correct(self, correction: Correction) -> None:
        """Publish a correction for a player whom this worker owns, and wait until it counts."""
        ...

    async def erase(self, player_id: str) -> int:
        """Start an erasure, on any worker. Returns its `erased_at`."""
        ...

    async def has_erased(self, partition: int, player_id: str, erased_at: int) -> bool:
        """Whether an owned partition has finished that erasure, which judging does first."""
        ...
