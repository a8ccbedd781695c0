"""The model-written chat, whose format is in `models/written/README.md`."""

import re
from collections.abc import Iterator
from pathlib import Path

from stream_app.contract.errors import UserError
from stream_app.contract.scores import SAFETY
from stream_app.inference.bundle import MODELS
from stream_app.inference.conversation.encoding import OTHER, SELF
from stream_app.inference.conversation.layout import ABUSE, ASSESSED
from stream_app.text.names import name_as_words
from stream_app.training.examples.example import Labels, Row, only

WRITTEN = MODELS / "written"
_TURN = re.compile(r" (>>|\+\+) ")


def written() -> Iterator[Row]:
    return _rows_of("*/*.txt")


def written_safety() -> Iterator[Row]:
    """The part of `written` on harms besides abuse, which are too few to be drawn only once."""
    return (row for row in _rows_of("*/safety*.txt") if not row.before)


def written_hard() -> Iterator[Row]:
    """The part of `written` on the kinds that models get wrong most, which is drawn more often."""
    for topic in ("rare", "friendly", "veiled", "replies"):
        yield from _rows_of(f"en/{topic}*.txt")


def uncovered() -> Iterator[Row]:
    """Lines that say nothing but which language they are in."""
    return _rows_of("uncovered/*/*.txt")


def names() -> Iterator[Row]:
    """Players' and guilds' names. A name's category would often be wrong for a line of chat."""
    for row in _rows_of("names/*/*.txt"):
        labels = {"name": 1.0} if is_unfit(row) else row.labels | {"name": 0}
        yield row._replace(text=name_as_words(row.text), labels=labels, language=None)


def is_unfit(name: Row) -> bool:
    return any(map(name.labels.get, (*ABUSE, "profanity")))


def sections_of(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """Each heading, with the lines under it."""
    for section in re.split("(?m)^## ", path.read_text("utf-8"))[1:]:
        title, *lines = filter(None, map(str.strip, section.splitlines()))
        names = title.partition("|")[0].split()
        if unknown := set(names) - {"clean", "context", *ASSESSED, *SAFETY}:
            raise UserError(f"{path} has the unknown label {min(unknown)}.")
        yield title, [_row(line, names, path) for line in lines]


def _rows_of(pattern: str) -> Iterator[Row]:
    for path in sorted(WRITTEN.glob(pattern)):
        for _, rows in sections_of(path):
            yield from rows


def _row(line: str, names: list[str], path: Path) -> Row:
    *earlier, text = _TURN.split(line.removeprefix("! "))
    swears = line.startswith("! ") or text.startswith("! ") or "profanity" in names
    before = tuple(
        (OTHER if sign == ">>" else SELF, said)
        for said, sign in zip(earlier[::2], earlier[1::2], strict=True)
    )
    dev = path.name.startswith("dev")
    return Row(text.removeprefix("! "), _labels(names, swears), dev, None, before, path.parent.name)


def _labels(names: list[str], swears: bool) -> Labels:
    labels = only(*names) | {"profanity": float(swears)}
    abusive = not set(names).isdisjoint(ABUSE)
    if swears and not abusive:
        # The corpora disagree on whether swearing alone ranks high.
        labels.pop("toxicity", None)
    if abusive and not swears:
        # A line that is already offensive may hold an obscenity that its writer did not mark.
        del labels["profanity"]
    return labels
