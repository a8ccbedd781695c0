"""What the HTTP routes may ask of a worker's two roles.

A role holds only its own partitions. The routes find a partition's owner with `owners` and ask
that worker. Every method raises `UnavailableError` rather than answer from partial state.
"""

from collections.abc import AsyncIterator, Sequence
from typing import Literal, Protocol

from msgspec import UnsetType

from stream_app.contract.cases import Case, CaseFilter, Complaint, Overview
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.player_data import OwnRows, Traces
from stream_app.contract.policies import PublishedPolicy
from stream_app.contract.propensity import Day, Propensity
from stream_app.contract.rules import RulesInForce
from stream_app.contract.sanctions import PastSanction, Sanction, Standing
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Correction, NameVerdict, Verdict

# Judging is partitioned by match, and the ledger by player.
RoleName = Literal["judging", "ledger"]
ROLES: tuple[RoleName, ...] = ("judging", "ledger")


class UnavailableError(UserError):
    """Starting, rebalancing, overloaded or no longer the owner: try again shortly."""


class NotStoredError(UserError):
    """The message, match or sanction that a request names is not kept."""


class ConflictError(UserError):
    """Another decision or policy stands than the one that the caller saw."""


class JudgingError(UserError):
    """The model failed on this message, which became a dead letter."""


class Policies(Protocol):
    """The policy in force, which every worker follows."""

    # Oldest first.
    history: list[PublishedPolicy]

    @property
    def toml(self) -> str: ...

    @property
    def number(self) -> int:
        """0 while none has been published."""
        ...

    async def publish(
        self, toml: str | None, changed_by: str, note: str | None, replaces: int | None
    ) -> PublishedPolicy:
        """Returns once this process uses it."""
        ...

    async def roll_back(self, to: int | None, changed_by: str, note: str | None) -> PublishedPolicy:
        """Publish an earlier one again: by default the one before, and for 0 the workers' own."""
        ...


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
    def moderate_timeout(self, events: Sequence[Event]) -> float:
        """Seconds after which `moderate` gives up."""
        ...

    def match_partition(self, game: str | None, match_id: str) -> int: ...

    async def moderate(self, events: Sequence[Event]) -> list[Verdict]:
        """Judge events of matches that this worker owns, and publish the verdicts."""
        ...

    async def try_conversation(self, events: Sequence[Event]) -> list[Verdict]:
        """Judge events as one match, on any worker. Nothing is stored or published."""
        ...

    async def try_lines(self, utterances: Sequence[Utterance]) -> list[Verdict]:
        """The same, of lines that come with their contexts."""
        ...

    def covers(self, language: str) -> bool: ...

    def judge_name(self, name: str, game: str | None) -> NameVerdict:
        """On any worker. Nothing is stored or published."""
        ...

    def rules(self, game: str | None, channel: str | None) -> RulesInForce: ...

    async def report(
        self, game: str | None, match_id: str, player_id: str, complaint: Complaint
    ) -> None:
        """Publish a report, with the lines of a match that this worker owns."""
        ...

    async def traces(self, partition: int, player_id: str) -> Traces:
        """The player's lines in an owned partition's contexts."""
        ...


class Ledger(Role, Protocol):
    def player_partition(self, player_id: str) -> int: ...

    async def propensity(self, player_id: str, until: int, game: str | None) -> Propensity:
        """Of a player whom this worker owns, as are all the others that name a player."""
        ...

    def propensities(
        self, partition: int, until: int, min_messages: int, game: str | None
    ) -> AsyncIterator[list[Propensity]]:
        """An owned partition's players who wrote in the window, unordered, in short runs."""
        ...

    async def days(self, partition: int, game: str | None) -> list[Day]: ...

    async def cases(
        self, partition: int, wanted: CaseFilter, before: str | None, limit: int
    ) -> list[Case]:
        """An owned partition's cases with a cursor below `before`, the highest first."""
        ...

    def overview(self, partition: int) -> Overview: ...

    async def correct(
        self, correction: Correction, replaces: int | UnsetType | None, judged_at: int | None
    ) -> Correction:
        """Publish a correction, and wait until it counts. Returns the one that stands."""
        ...

    async def standing(self, player_id: str, game: str | None) -> Standing: ...

    def sanctions(self, player_id: str) -> list[PastSanction]: ...

    async def impose(self, sanction: Sanction) -> Sanction:
        """Returns once it is stored. An id that is stored already changes nothing."""
        ...

    async def lift(
        self, player_id: str, sanction_id: str, moderator: str, note: str | None
    ) -> Sanction: ...

    async def own_rows(self, player_id: str) -> OwnRows: ...

    async def traces(self, partition: int, player_id: str) -> Traces:
        """What an owned partition's cases hold of any player."""
        ...

    async def erase(self, player_id: str) -> int:
        """Start an erasure. Returns its `erased_at`."""
        ...

    async def has_erased(self, partition: int, player_id: str, erased_at: int) -> bool:
        """Whether an owned partition has finished that erasure, which judging does first."""
        ...
