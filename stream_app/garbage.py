"""The garbage collector's settings for commands that judge many lines."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For imports and loading, which make many objects and no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_rarely() -> None:
    """Messages make no cycles, so frequent collections would only walk the model and caches."""
    gc.freeze()
    # Native libraries report as leaks the frozen objects that they find at exit.
    atexit.register(gc.unfreeze)
    gc.set_threshold(50_000, 20, 100)
