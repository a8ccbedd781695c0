"""Python's share of training, spread over processes."""

import gc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

T = TypeVar("T")

# A forked process finds its work here, since a closure cannot be sent to it.
_inherited: list[Callable[[int], Any]] = []


def in_parallel(work: Callable[[int], T], count: int, processes: int) -> list[T]:
    """The result of `work` for each number below `count`."""
    if min(count, processes) <= 1:
        return list(map(work, range(count)))
    with ProcessPoolExecutor(min(count, processes), get_context("fork"), _inherit, (work,)) as pool:
        return list(pool.map(_run, range(count)))


def _inherit(work: Callable[[int], Any]) -> None:
    # Collecting would walk, and so copy, every line that the parent has read.
    gc.disable()
    _inherited.append(work)


def _run(number: int) -> Any:
    return _inherited[-1](number)
