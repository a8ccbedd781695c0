"""A set of messages' fingerprints that takes 8 bytes for each."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

SIZE = 8

_MOST_RECENT = 8192
# Sorting more than this at once would hold up the event loop.
_LONGEST_MERGE = 2**21


def _numbers(packed: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(packed, "<u8")


class Fingerprints:
    """A few sorted runs, the longest first, and the latest additions."""

    __slots__ = ("_recent", "_runs", "_sorted")

    def __init__(self, packed: bytes = b"") -> None:
        self._runs = [np.sort(_numbers(packed)).data] if packed else []
        self._sorted = len(packed) // SIZE
        self._recent: set[bytes] = set()

    def __contains__(self, fingerprint: bytes) -> bool:
        number = int.from_bytes(fingerprint, "little")
        for run in self._runs:
            at = bisect_left(run, number)
            if at < len(run) and run[at] == number:
                return True
        return fingerprint in self._recent

    def add(self, fingerprint: bytes) -> None:
        self._recent.add(fingerprint)
        if len(self._recent) > min(16 + self._sorted // 32, _MOST_RECENT):
            self._sort_recent()

    def remove(self, packed: bytes) -> None:
        self._sort_recent()
        unwanted, kept = _numbers(packed), []
        for run in map(np.asarray, self._runs):
            if len(run):
                at = run.searchsorted(unwanted).clip(max=len(run) - 1)
                kept.append(np.delete(run, at[run[at] == unwanted]).data)
        self._runs, self._sorted = kept, sum(map(len, kept))

    def _sort_recent(self) -> None:
        run = _numbers(b"".join(self._recent))
        self._sorted += len(run)
        while self._runs and len(self._runs[-1]) <= min(8 * len(run), _LONGEST_MERGE):
            run = np.concatenate([np.asarray(self._runs.pop()), run])
        self._runs.append(np.sort(run).data)
        self._recent = set()
