"""Our own labels of real lines, which `models/labels` keeps by digest."""

import hashlib
from typing import NamedTuple

from stream_app.inference.bundle import MODELS
from stream_app.inference.conversation.layout import SEVERE
from stream_app.training.corpora import read_rows
from stream_app.training.examples.example import Labels, only

LABELS = MODELS / "labels"


class Judgement(NamedTuple):
    labels: Labels
    # Whether the line would be labelled otherwise without its earlier lines.
    needs_context: bool
    # The digest of the line before it.
    before: str
    # Whether it must never be trained on.
    excluded: bool


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def judgements() -> dict[str, Judgement]:
    """By the line's digest. A line that its labeller was unsure of is left out."""
    found = {}
    for path in sorted(LABELS.glob("*.tsv")):
        for row in read_rows(LABELS, path.name, "line", "before", "labels", delimiter="\t"):
            names = row["labels"].split()
            if "unsure" in names:
                continue
            labels = only(*names) | {"profanity": float("profanity" in names)}
            if "insult" not in names and set(names).isdisjoint(SEVERE) and names:
                # The corpora disagree on whether swearing or a taunt alone ranks high.
                labels.pop("toxicity", None)
            for name in ("doxxing", "prying", "grooming"):
                del labels[name]  # The labellers were not asked.
            found[row["line"]] = Judgement(
                labels, "context" in names, row["before"], "excluded" in names
            )
    return found
