"""A line with what is known of it. A head that has no label for a line learns nothing from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.contract.scores import SAFETY
from stream_app.inference.conversation.encoding import Floats, Turn, Words
from stream_app.inference.conversation.layout import (
    ABUSE,
    ALL_HEADS,
    ASSESSED,
    LIKENESSES,
)

Labels = dict[str, float]

NO_SAFETY: Labels = dict.fromkeys(SAFETY, 0)


class Row(NamedTuple):
    """A line as its source has it. Normalising is slow, so it waits until a row is drawn."""

    text: str
    labels: Labels
    # Whether it is held out of training.
    dev: bool = False
    # The labels that follow from its words. `labels` overrules them.
    guess: Callable[[Words], Labels] | None = None
    # Earlier lines with their sender tokens, oldest first.
    before: tuple[tuple[int, str], ...] = ()
    language: str | None = None


class Example(NamedTuple):
    words: Words
    labels: Labels
    weight: float = 1
    before: tuple[Turn, ...] = ()
    # Its labels when it is read after `before`, where those differ.
    in_context: Labels | None = None


def only(*categories: str) -> Labels:
    """The labels of a line that has these categories and no other, but perhaps profanity."""
    labels = {name: float(name in categories) for name in (*ASSESSED, *SAFETY)}
    del labels["profanity"]
    if set(categories) & set(ABUSE):
        # Whether a threat is an insult too is left open.
        labels = {name: each for name, each in labels.items() if each or name != "insult"}
        labels["toxicity"] = 1
    elif "taunt" not in categories:
        labels["toxicity"] = 0
    return labels


def like(source: str) -> Labels:
    return {head: float(head == f"like_{source}") for head in LIKENESSES}


def categories_of(labels: Labels) -> Labels:
    return {name: each for name, each in labels.items() if name in ASSESSED or name in SAFETY}


def is_harmless(labels: Labels) -> bool:
    return all(labels.get(name) == 0 for name in (*ASSESSED, "toxicity")) and not any(
        map(labels.get, SAFETY)
    )


def targets_of(labels: Sequence[Labels]) -> Floats:
    """A row for each line and a column for each of ALL_HEADS, with NaN where there is no label."""
    targets = np.full((len(labels), len(ALL_HEADS)), np.nan, np.float32)
    columns = {head: column for column, head in enumerate(ALL_HEADS)}
    for row, known in zip(targets, labels, strict=True):
        for head, label in known.items():
            row[columns[head]] = label
    return targets
