"""Model-written examples: wordings with slots, from which any number of lines can be drawn."""

import random
import re
import tomllib
from typing import NamedTuple

from stream_app.inference.bundle import MODELS

GRAMMARS = MODELS / "grammars"
_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{(\w+)\}")


class Kind(NamedTuple):
    name: str
    # The categories that its lines have. They have no other, but for profanity.
    labels: list[str]
    share: float
    wordings: list[str]


class Grammar:
    """`{slot}` is one of a slot's values, and `(a|b|)` one of its choices."""

    def __init__(self) -> None:
        self.slots: dict[str, list[str]] = {}
        self.kinds: list[Kind] = []
        for path in sorted(GRAMMARS.glob("*.toml")):
            tables = tomllib.loads(path.read_text("utf-8"))
            for name, values in tables.get("slots", {}).items():
                self.slots[name] = _alternatives(values.replace("\n", ""))
            for name, kind in tables.get("kinds", {}).items():
                wordings = kind["wordings"].strip().splitlines()
                self.kinds.append(Kind(name, kind["labels"], kind["share"], wordings))

    def draw(self, count: int, rng: random.Random) -> list[tuple[Kind, str]]:
        kinds = rng.choices(self.kinds, [kind.share for kind in self.kinds], k=count)
        return [(kind, self.fill(rng.choice(kind.wordings), rng)) for kind in kinds]

    def fill(self, wording: str, rng: random.Random) -> str:
        while _CHOICE.search(wording) or _SLOT.search(wording):
            wording = _CHOICE.sub(lambda found: rng.choice(found[1].split("|")), wording)
            wording = _SLOT.sub(lambda found: rng.choice(self.slots[found[1]]), wording)
        return " ".join(wording.split())


def _alternatives(values: str) -> list[str]:
    """Split at each bar that stands outside a choice."""
    alternatives: list[str] = []
    for part in values.split("|"):
        if alternatives and alternatives[-1].count("(") > alternatives[-1].count(")"):
            alternatives[-1] += f"|{part}"
        else:
            alternatives.append(part)
    return alternatives
