"""Rankings and summaries of any number of players, in bounded memory.

Workers reduce their own players, and the results merge into what one pass would have given.
"""

from bisect import insort
from collections import Counter
from collections.abc import Iterable

from typing_extensions import TypedDict

from stream_app.contract.propensity import MIN_MESSAGES, Propensity, lower_bound
from stream_app.contract.scores import SEVERE_OFFENCES

BINS = 20


class Ranking(TypedDict):
    """The highest `lower_bound` first."""

    players: list[Propensity]
    # How many players it would have with no limit.
    total: int
    until: int
    as_of: int


class Bin(TypedDict):
    """Propensities from `low` up to, but without, `high`. The last bin includes 1."""

    low: float
    high: float
    players: int


class Summary(TypedDict):
    """A week's totals. `min_messages` applies to the histogram alone."""

    players: int
    messages: int
    toxic_messages: int
    unassessed: int
    categories: dict[str, int]
    histogram: list[Bin]
    until: int
    as_of: int


def least_messages(asked: int | None, category: str | None) -> int:
    """For a place in a ranking. A severe offence needs no other lines to be worth a look."""
    if asked is not None:
        return asked
    return 1 if category in SEVERE_OFFENCES else MIN_MESSAGES


class Ranker:
    """With a category, ranks by the lower bound of that category's share, among its offenders."""

    def __init__(
        self, *, limit: int, min_messages: int, category: str | None, until: int, as_of: int
    ) -> None:
        self._limit = limit
        self._min_messages = max(min_messages, 1)
        self._category = category
        self._until, self._as_of = until, as_of
        self._best: list[Propensity] = []
        self._total = 0

    def add(self, players: Iterable[Propensity]) -> None:
        best, place = self._best, self._place
        for player in players:
            self._as_of = min(self._as_of, player["as_of"])
            if player["messages"] < self._min_messages:
                continue
            if self._category and not player["categories"].get(self._category):
                continue
            self._total += 1
            if len(best) < self._limit or place(player) < place(best[-1]):
                insort(best, player, key=place)
                del best[self._limit :]

    def merge(self, part: Ranking) -> None:
        self._as_of = min(self._as_of, part["as_of"])
        self._total += part["total"] - len(part["players"])
        self.add(part["players"])

    def result(self) -> Ranking:
        return {
            "players": self._best,
            "total": self._total,
            "until": self._until,
            "as_of": self._as_of,
        }

    def _place(self, player: Propensity) -> tuple[float, str]:
        if self._category:
            bound = lower_bound(player["categories"][self._category], player["messages"])
        else:
            bound = player["lower_bound"] or 0.0
        return -bound, player["player_id"]


class Summariser:
    def __init__(self, *, min_messages: int, until: int, as_of: int) -> None:
        self._min_messages = max(min_messages, 1)
        self._until, self._as_of = until, as_of
        self._players = self._messages = self._toxic_messages = self._unassessed = 0
        self._categories: Counter[str] = Counter()
        self._bins = [0] * BINS

    def add(self, players: Iterable[Propensity]) -> None:
        for player in players:
            self._players += 1
            self._total(player)
            if player["messages"] >= self._min_messages:
                # Integers, since floating point would put some exact shares one bin too low.
                index = player["toxic_messages"] * BINS // player["messages"]
                self._bins[min(index, BINS - 1)] += 1

    def merge(self, part: Summary) -> None:
        self._players += part["players"]
        self._total(part)
        for index, bin_ in enumerate(part["histogram"]):
            self._bins[index] += bin_["players"]

    def result(self) -> Summary:
        return {
            "players": self._players,
            "messages": self._messages,
            "toxic_messages": self._toxic_messages,
            "unassessed": self._unassessed,
            "categories": dict(sorted(self._categories.items(), key=lambda c: (-c[1], c[0]))),
            "histogram": [
                {"low": index / BINS, "high": (index + 1) / BINS, "players": players}
                for index, players in enumerate(self._bins)
            ],
            "until": self._until,
            "as_of": self._as_of,
        }

    def _total(self, counts: Propensity | Summary) -> None:
        self._messages += counts["messages"]
        self._toxic_messages += counts["toxic_messages"]
        self._unassessed += counts["unassessed"]
        self._as_of = min(self._as_of, counts["as_of"])
        if counts["categories"]:
            self._categories.update(counts["categories"])
