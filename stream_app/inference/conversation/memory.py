"""What the model said of each recent text, packed so that every live match's context fits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_app.inference.conversation.encoding import Floats, Integers

# A text has this many places to choose from, and takes the one that was unused for longest.
_WAYS = 6


class Memory:
    """A row of floats for each text. A dict would take three times the bytes."""

    def __init__(self, capacity: int, width: int) -> None:
        sets = -(-capacity // _WAYS)
        self._keys = np.zeros((sets, _WAYS), np.int64)
        self._used_at = np.zeros((sets, _WAYS), np.int64)
        # By way first, so that a short run touches few of its pages.
        self._rows = np.zeros((_WAYS, sets, width), np.float32)
        self._clock = 0

    def recall(self, texts: Sequence[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """A row for each text, and whether it is that text's."""
        keys = _keys(texts)
        sets = keys % len(self._keys)
        matches = self._keys[sets] == keys[:, None]
        ways, known = matches.argmax(1), matches.any(1)
        self._clock += 1
        self._used_at[sets[known], ways[known]] = self._clock
        return self._rows[ways, sets], known

    def keep(self, texts: Sequence[str], rows: Floats) -> None:
        """Of texts that it does not know."""
        keys = _keys(texts)
        while len(keys):
            sets = keys % len(self._keys)
            ways = self._used_at[sets].argmin(1)
            self._clock += 1
            self._keys[sets, ways], self._used_at[sets, ways] = keys, self._clock
            # Of texts that chose one place, one has it, and the others choose again.
            placed = self._keys[sets, ways] == keys
            self._rows[ways[placed], sets[placed]] = rows[placed]
            keys, rows = keys[~placed], rows[~placed]


def _keys(texts: Sequence[str]) -> Integers:
    """With the length, since Python hashes "ab" and U+6261 alike. The 1 tells "" from no text."""
    return np.array([hash(text) ^ len(text) + 1 for text in texts], np.int64)
