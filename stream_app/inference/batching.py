"""Batches that waste little on padding."""

from collections.abc import Sequence
from math import inf


def by_length(lengths: Sequence[int], budget: int, slack: float = inf) -> list[list[int]]:
    """Indices, shortest first, in batches of at most `budget` tokens once padded.

    An item starts a new batch rather than add more than `slack` tokens of padding to the others.
    An item longer than the budget is a batch of its own.
    """
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length, last = lengths[index], batches[-1] if batches else []
        fits = (len(last) + 1) * length <= budget
        if last and fits and len(last) * (length - lengths[last[-1]]) <= slack:
            last.append(index)
        else:
            batches.append([index])
    return batches
