"""Caches whose memory is bounded in bytes, whatever players type."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

R = TypeVar("R")


def cached_if_short(
    entries: int, longest: int
) -> Callable[[Callable[[str], R]], Callable[[str], R]]:
    def decorate(function: Callable[[str], R]) -> Callable[[str], R]:
        cached = lru_cache(entries)(function)
        return wraps(function)(lambda text: (cached if len(text) <= longest else function)(text))

    return decorate
