"""Which language a line is in, by a linear model of its character n-grams.

It learned game slang and romanised chat, which general detectors take for rare languages.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from safetensors import safe_open

from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import Floats, Words, as_bytes, spelt_vectors
from stream_app.inference.conversation.layout import LANGUAGE_WEIGHTS

# Bytes of letters. Two Chinese characters tell as much as six Latin letters.
_SHORTEST = 6
_LIKELY = 0.6
# A line that is taken for an uncovered language is not judged, so that needs more evidence.
_SHORTEST_UNCOVERED = 10
_SURELY_UNCOVERED = 0.9
# This many words in a row in a covered language make a line mixed, and so judged.
_STRETCH = 4
_SURELY_COVERED = 0.98
_WORDS = 20_000, 200_000


def lettered(words: Words) -> Words:
    return tuple(word for word in words if word[0].isalpha())


class Languages:
    def __init__(self, bundle: Bundle) -> None:
        with safe_open(bundle.file(LANGUAGE_WEIGHTS), "numpy") as weights:
            self.names = weights.metadata()["languages"].split()
            self._table, self._weight, self._bias = map(
                weights.get_tensor, ("spellings", "weight", "bias")
            )
        self._covered = np.array([name in bundle.manifest.languages for name in self.names])
        self._vectors: Cache[str, bytes] = Cache(*_WORDS)

    def of(self, lines: Sequence[Words]) -> list[str | None]:
        lines = list(map(lettered, lines))
        sizes = [len("".join(words).encode("utf-8", "replace")) for words in lines]
        long = [at for at, size in enumerate(sizes) if size >= _SHORTEST]
        found: list[str | None] = [None] * len(lines)
        if not long:
            return found
        chances = self._chances([lines[at] for at in long])
        uncovered = chances[:, ~self._covered].sum(1).tolist()
        for at, best, chance, outside in zip(
            long, chances.argmax(1).tolist(), chances.max(1).tolist(), uncovered, strict=True
        ):
            if self._covered[best]:
                found[at] = self.names[best] if chance >= _LIKELY else None
            elif outside >= _SURELY_UNCOVERED and sizes[at] >= _SHORTEST_UNCOVERED:
                found[at] = self._of_a_stretch(lines[at]) or self.names[best]
        return found

    def _of_a_stretch(self, words: Words) -> str | None:
        """Or a few foreign words would carry any abuse past the model."""
        stretches = [words[at : at + _STRETCH] for at in range(len(words) - _STRETCH + 1)]
        if not stretches:
            return None
        chances = self._chances(stretches).max(0) * self._covered
        return self.names[chances.argmax()] if chances.max() >= _SURELY_COVERED else None

    def _chances(self, lines: Sequence[Words]) -> Floats:
        if new := self._vectors.missing(chain.from_iterable(lines)):
            self._vectors.add(new, as_bytes(spelt_vectors(self._table, new)))
        joined = b"".join(map(self._vectors.current.__getitem__, chain.from_iterable(lines)))
        vectors = np.frombuffer(joined, np.float32).reshape(-1, self._table.shape[1])
        counts = np.array(list(map(len, lines)))
        sums = np.add.reduceat(vectors, counts.cumsum() - counts) / np.sqrt(counts)[:, None]
        # einsum, since a product in BLAS rounds differently with the batch's shape.
        logits = np.einsum("lw,nw->ln", sums, self._weight) + self._bias
        odds = np.exp(logits - logits.max(1, keepdims=True))
        chances: Floats = odds / odds.sum(1, keepdims=True)
        return chances
