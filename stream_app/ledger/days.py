"""The daily trend: counts by day and game, which merge across partitions. Pure."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from stream_app.contract.propensity import Counts, Day

_EPOCH = date(1970, 1, 1)


class Days:
    def __init__(self) -> None:
        self._counts: defaultdict[tuple[int, str], Counts] = defaultdict(Counts)

    def of(self, day: int, game: str | None) -> Counts:
        """The counts to add to. `day` is counted from the epoch."""
        return self._counts[day, game or ""]

    def merge(self, days: Iterable[Day]) -> None:
        for day in days:
            counts = self.of((date.fromisoformat(day["day"]) - _EPOCH).days, day["game"])
            counts.messages += day["messages"]
            counts.toxic_messages += day["toxic_messages"]
            counts.unassessed += day["unassessed"]
            counts.categories.update(day["categories"])

    def result(self) -> list[Day]:
        return [
            {
                "day": (_EPOCH + timedelta(day)).isoformat(),
                "game": game or None,
                "messages": counts.messages,
                "toxic_messages": counts.toxic_messages,
                "unassessed": counts.unassessed,
                "categories": dict(sorted(counts.categories.items())),
            }
            for (day, game), counts in sorted(self._counts.items())
        ]
