"""What a candidate model or policy would change, line by line and in sum. Pure."""

from collections import Counter
from typing import Any

from stream_app.contract.events import Event
from stream_app.contract.verdicts import Verdict

OUTCOMES = ("masked", "blocked", "counted", "sent to review")


def _outcome(verdict: Verdict) -> dict[str, Any]:
    names = ("action", "masked_text", "toxic", "offences", "review", "reasons")
    return {name: getattr(verdict, name) for name in names}


def _marks(verdict: Verdict) -> set[str]:
    flags = (verdict.action == "mask", verdict.action == "block", verdict.toxic, verdict.review)
    return {*verdict.reasons, *(name for name, flag in zip(OUTCOMES, flags, strict=True) if flag)}


class Comparison:
    def __init__(self) -> None:
        self.lines = self.changed = 0
        # By outcome and by reason.
        self.now, self.gained, self.lost = Counter[str](), Counter[str](), Counter[str]()

    def add(self, event: Event, now: Verdict, candidate: Verdict) -> dict[str, Any] | None:
        """The line with both outcomes, if they differ."""
        before, after = _marks(now), _marks(candidate)
        self.lines += 1
        self.now.update(before)
        self.gained.update(after - before)
        self.lost.update(before - after)
        if _outcome(now) == _outcome(candidate):
            return None
        self.changed += 1
        ids = {
            name: getattr(event, name) for name in ("game", "match_id", "player_id", "message_id")
        }
        return {**ids, "text": event.text, "now": _outcome(now), "candidate": _outcome(candidate)}

    def rows(self) -> list[tuple[str, int, int, int, int]]:
        """Each outcome and then each reason: its lines now and then, and those gained and lost."""
        reasons = sorted((self.now.keys() | self.gained.keys()) - set(OUTCOMES))
        counts = ((n, self.now[n], self.gained[n], self.lost[n]) for n in (*OUTCOMES, *reasons))
        return [
            (name, now, now + gained - lost, gained, lost) for name, now, gained, lost in counts
        ]
