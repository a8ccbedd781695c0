"""Batches that waste little on padding."""

from collections.abc import Sequence
from math import inf


def by_length(lengths: Sequence[int], budget: int, slack: float = inf) -> list[list[int]]:
    """Indices, shortest first, in batches of at most `budget` tokens once padded.

    An item starts a new batch rather than add more than `slack` tokens of padding to the others.
    An item longer than the budget is a batch of its own.
    """
    batches: list[list[int]] = []
    size = padded = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if not size or (size + 1) * length > budget or size * (length - padded) > slack:
            batches.append([])
            size = 0
        batches[-1].append(index)
        size, padded = size + 1, length
    return batches
