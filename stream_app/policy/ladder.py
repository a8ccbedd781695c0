"""A player's points, and the step that they call for."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from stream_app.contract.propensity import DAY_MS
from stream_app.contract.rules import Rung
from stream_app.policy.file import CONFIRMED, StandingTable

# A step is taken again only after the points have faded to this share of its own.
FADED = 0.5


class Ladder:
    """That of one game. Each table amends the ones before it."""

    def __init__(self, tables: Sequence[StandingTable]) -> None:
        self._half_life_ms = 0.0
        self._weights: dict[str, float] = {}
        self.rungs: list[Rung] = []
        for table in tables:
            self._half_life_ms = (table.half_life_days or 0) * DAY_MS or self._half_life_ms
            self._weights |= table.points
            if table.ladder is not None:
                self.rungs = [Rung(rung.step, rung.points, rung.minutes) for rung in table.ladder]

    def points(self, offences: Iterable[str], age_ms: int) -> float:
        """Of one toxic message, by the weightiest of its offences."""
        weight = max((self._weights.get(name, 0) for name in offences), default=None)
        faded: float = 0.5 ** (max(0, age_ms) / self._half_life_ms)
        return faded * (self._weights[CONFIRMED] if weight is None else weight)

    def place_of(self, rung: Rung) -> int:
        return sum(each.points < rung.points for each in self.rungs)

    def held(self, points: float, place: int) -> float:
        """The points that a step covers. If its rung has been raised, it is not taken again."""
        return max(points, self.rungs[min(place, len(self.rungs) - 1)].points)

    def next_step(self, points: float, held: float, mutes: int) -> Rung | None:
        """The highest rung that `points` reach, if it is above the one that the player is held at.

        `mutes` is how many they have had. The next is longer, whatever its points.
        """
        reached = [rung for rung in self.rungs if held < rung.points <= points]
        if not reached or not (rung := reached[-1]).minutes:
            return reached[-1] if reached else None
        lengths = [each.minutes for each in self.rungs if each.minutes]
        return replace(rung, minutes=max(rung.minutes, lengths[min(mutes, len(lengths) - 1)]))
