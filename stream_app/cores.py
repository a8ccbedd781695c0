"""How many cores the model may use."""

import os
import sys
from contextlib import suppress
from math import ceil
from pathlib import Path

# Beyond these, the Python around the model sets the pace.
MOST_CORES = 4
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> int:
    """A container sees every core of its host, whatever its quota lets it use."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    seen = min(count or 1, MOST_CORES)
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return min(seen, ceil(quota / period))
    return seen
