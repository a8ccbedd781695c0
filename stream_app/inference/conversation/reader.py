"""Reading a line on its own, once: most lines repeat, and each is later another's context."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.domain.scores import Score
from stream_app.inference.conversation.backend import Backend, LineInputs
from stream_app.inference.conversation.encoding import Floats, Words, WordTables, windows, words_of
from stream_app.inference.conversation.layout import ASSESSED, HEADS, OFFENCES, Shape

# What may be remembered between batches, which is about 100 MB.
_KEPT_TEXTS = 60_000
_KEPT_CHARACTERS = 1_500_000
_KEPT_WORDS = 40_000

_OFFENCES = [HEADS.index(name) for name in OFFENCES]
_TAUNT = HEADS.index("taunt")
# A taunt that is said once scores at most this, which is under any sensible threshold.
_FIRST_TAUNT = 0.25


class Reading(NamedTuple):
    """What a line says with no context."""

    words: Words
    # A float32 for each of HEADS. Bytes, since joining them is the fastest way to build a batch.
    logits: bytes
    score: Score
    # The highest of OFFENCES.
    offence: float
    # Whether it is a taunt at all, repeated or not.
    taunting: float


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """Rounded, since verdicts carry them as they are."""
    return (0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2)).round(5)


class Reader:
    def __init__(self, shape: Shape, tables: WordTables, backend: Backend) -> None:
        self._shape, self._tables, self._backend = shape, tables, backend
        self.by_text: dict[str, Reading] = {}
        self.by_words: dict[Words, Reading] = {}
        self._vectors: dict[str, bytes] = {}
        self._characters = 0

    def make_room(self) -> None:
        """Forget everything once there is too much. A reading is the same when it is made again."""
        texts = max(len(self.by_text), len(self.by_words))
        if texts > _KEPT_TEXTS or self._characters > _KEPT_CHARACTERS:
            self.by_text.clear()
            self.by_words.clear()
            self._characters = 0

    def read_texts(self, texts: Iterable[str]) -> None:
        """Put each text's reading in `by_text`."""
        by_text = self.by_text
        new = {text: words_of(text) for text in {text for text in texts if text not in by_text}}
        self.read_words(new.values())
        by_text.update({text: self.by_words[words] for text, words in new.items()})
        self._characters += sum(map(len, new))

    def read_words(self, lines: Iterable[Words]) -> None:
        """Put each line's reading in `by_words`."""
        new = list({words for words in lines if words not in self.by_words})
        if not new:
            return
        logits = self._logits(new)
        slots = (len(new), self._shape.context_lines)
        no_context = np.zeros((*slots, len(HEADS)), np.float32), np.zeros(slots, np.int64)
        toxicity = probabilities(self._backend.context(logits, *no_context))
        categories = probabilities(logits[:, : len(ASSESSED)])
        taunting = categories[:, _TAUNT].tolist()
        categories[:, _TAUNT] = (categories[:, _TAUNT] * _FIRST_TAUNT).round(5)
        scores = [
            Score(each, dict(zip(ASSESSED, row, strict=True)))
            for each, row in zip(toxicity.tolist(), categories.tolist(), strict=True)
        ]
        offences = categories[:, _OFFENCES].max(1).tolist()
        readings = map(Reading, new, _rows(logits), scores, offences, taunting)
        self.by_words.update(zip(new, readings, strict=True))

    def _logits(self, lines: list[Words]) -> Floats:
        """Of a line's windows, the highest logit of each head."""
        size = self._shape.window
        by_length: dict[int, list[Words]] = defaultdict(list)
        parts = [windows(words or ("",), size) for words in lines]
        for window in set(chain.from_iterable(parts)):
            by_length[_padded(len(window), size)].append(window)
        batches = [
            group[start : start + step]
            for length, group in by_length.items()
            for step in [max(1, self._backend.word_budget // length)]
            for start in range(0, len(group), step)
        ]
        logits = np.concatenate(self._backend.lines(self._encode, batches))
        rows = {window: row for row, window in enumerate(chain.from_iterable(batches))}
        logits = logits[[rows[window] for window in chain.from_iterable(parts)]]
        if len(logits) == len(lines):
            return logits
        counts = np.array([len(each) for each in parts])
        return np.maximum.reduceat(logits, counts.cumsum() - counts)

    def _encode(self, batch: list[Words]) -> LineInputs:
        vectors, shape = self._vectors, self._shape
        if len(vectors) > _KEPT_WORDS:
            vectors.clear()
        if new := list({word for words in batch for word in words if word not in vectors}):
            vectors.update(zip(new, _rows(self._tables.vectors(new)), strict=True))
        length = _padded(len(batch[0]), shape.window)
        present = np.arange(length) < np.array([len(words) for words in batch])[:, None]
        words = np.zeros((*present.shape, shape.meaning_width + shape.spelling_width), np.float32)
        joined = b"".join([vectors[word] for words in batch for word in words])
        words[present] = np.frombuffer(joined, np.float32).reshape(-1, words.shape[2])
        return words, present.astype(np.float32)


def _padded(length: int, window: int) -> int:
    """A line's padding depends on its own length alone, so its batch cannot move its score."""
    step = 1 if length <= 4 else 2 if length <= 8 else 4 if length <= 16 else 8
    return min(window, -(-length // step) * step)


def _rows(matrix: Floats) -> list[bytes]:
    rows: list[bytes] = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}").ravel().tolist()
    return rows
