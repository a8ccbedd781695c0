"""The fast model's logits of lines, each of which it reads in windows."""

from itertools import chain

import numpy as np

from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend, LineInputs
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import Floats, Words, WordTables, as_bytes, windows
from stream_app.inference.conversation.layout import Shape

# Entries and total length of a generation of word vectors.
_WORDS = 10_000, 200_000


def highest(logits: Floats, parts: list[list[Words]]) -> Floats:
    """Of each line's windows, the highest logit of each head."""
    if len(logits) == len(parts):
        return logits
    counts = np.array([len(each) for each in parts])
    return np.maximum.reduceat(logits, counts.cumsum() - counts)


class FastModel:
    def __init__(self, bundle: Bundle, shape: Shape, backend: Backend) -> None:
        self._shape, self._backend = shape, backend
        self.tables = WordTables.of(bundle)
        self._vectors: Cache[str, bytes] = Cache(*_WORDS)

    def of_lines(self, lines: list[Words]) -> Floats:
        parts = self.windows(lines)
        return highest(self.of_windows(parts), parts)

    def windows(self, lines: list[Words]) -> list[list[Words]]:
        return [windows(words or ("",), self._shape.window) for words in lines]

    def of_windows(self, parts: list[list[Words]]) -> Floats:
        """A row for each window of each line."""
        unique = list(set(chain.from_iterable(parts)))
        limits = self._backend.word_budget, self._backend.words_a_run
        batches = [[unique[i] for i in each] for each in by_length(list(map(len, unique)), *limits)]
        logits = np.concatenate(self._backend.lines(self._encode, batches))
        rows = {window: row for row, window in enumerate(chain.from_iterable(batches))}
        return logits[[rows[window] for window in chain.from_iterable(parts)]]

    def _encode(self, batch: list[Words]) -> LineInputs:
        if new := self._vectors.missing(chain.from_iterable(batch)):
            self._vectors.add(new, as_bytes(self.tables.vectors(new)))
        vectors, shape = self._vectors.current, self._shape
        present = np.arange(len(batch[-1])) < np.array([len(words) for words in batch])[:, None]
        words = np.zeros((*present.shape, shape.word_width), np.float32)
        joined = b"".join([vectors[word] for words in batch for word in words])
        words[present] = np.frombuffer(joined, np.float32).reshape(-1, words.shape[2])
        return words, present.astype(np.float32)
