"""A player's share of toxic messages over a rolling week."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import sqrt

from typing_extensions import TypedDict

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
WEEK_HOURS = 7 * 24
KEPT_WEEKS = 5
MIN_MESSAGES = 20
# A stamp further ahead than any time zone explains comes from a wrong clock.
_CLOCK_SLACK_MS = DAY_MS
_Z = 1.959963984540054


class Propensity(TypedDict):
    """A player's counts over the 168 whole hours that end with the hour of `until`."""

    player_id: str
    messages: int
    toxic_messages: int
    propensity: float | None
    lower_bound: float | None
    unassessed: int
    # Toxic messages by category. One message can count under several.
    categories: dict[str, int]
    until: int
    as_of: int


class Day(TypedDict):
    """One game's messages of one day, in UTC."""

    day: str
    game: str | None
    messages: int
    toxic_messages: int
    unassessed: int
    categories: dict[str, int]


@dataclass(slots=True)
class Counts:
    """`messages` are the assessed ones."""

    messages: int = 0
    toxic_messages: int = 0
    unassessed: int = 0
    categories: Counter[str] = field(default_factory=Counter)

    def count(self, *, assessed: bool, toxic: bool, offences: Iterable[str]) -> None:
        """Add a message as it stands. A corrected message is an assessed one."""
        if not assessed:
            self.unassessed += 1
            return
        self.messages += 1
        if toxic:
            self.toxic_messages += 1
            self.categories.update(offences)


def counted_at(sent_at: int, judged_at: int) -> int:
    """When a message counts: when it was sent, unless that is implausibly far ahead."""
    return judged_at if sent_at > judged_at + _CLOCK_SLACK_MS else sent_at


def window(until: int) -> range:
    """The hours, counted from the epoch, of the week up to `until`."""
    last = until // HOUR_MS
    return range(last - WEEK_HOURS + 1, last + 1)


def is_erased(sent_at: int, judged_at: int, erased_at: int) -> bool:
    return counted_at(sent_at, judged_at) <= erased_at


def is_of_game(game: str | None, asked: str | None) -> bool:
    """None asks for every game, and the empty name for the messages that name none."""
    return asked is None or asked == (game or "")


def lower_bound(toxic_messages: int, messages: int) -> float:
    """The lower end of Wilson's 95% interval."""
    if toxic_messages == 0:
        return 0.0
    share = toxic_messages / messages
    spread = _Z * sqrt(share * (1 - share) / messages + (_Z / (2 * messages)) ** 2)
    return (share + _Z**2 / (2 * messages) - spread) / (1 + _Z**2 / messages)


def propensity_of(player_id: str, counts: Counts, until: int, as_of: int) -> Propensity:
    messages, toxic = counts.messages, counts.toxic_messages
    return {
        "player_id": player_id,
        "messages": messages,
        "toxic_messages": toxic,
        "propensity": toxic / messages if messages else None,
        "lower_bound": lower_bound(toxic, messages) if messages else None,
        "unassessed": counts.unassessed,
        "categories": dict(counts.categories),
        "until": until,
        "as_of": as_of,
    }
