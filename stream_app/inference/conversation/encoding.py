"""From text to what the networks read. Training and serving share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from stream_app.domain.context import Utterance
from stream_app.domain.text import normalise, split
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.layout import VOCABULARY, WEIGHTS

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Words = tuple[str, ...]
T = TypeVar("T", str, Words)

# Sender tokens, relative to the judged line's sender. NOBODY pads a short context.
NOBODY, SELF, TEAMMATE, OTHER = range(4)

_LONGEST_WORD = 24


def words_of(text: str) -> Words:
    """A line's normalised words and signs. An endless word is read in overlapping parts."""
    words = split(normalise(text))
    if len(text) > _LONGEST_WORD:
        return tuple(part for word in words for part in _overlapping(word, _LONGEST_WORD))
    return tuple(words)


def windows(words: Words, size: int) -> list[Words]:
    """Runs of `size` words. Any phrase of up to half that many stands whole in one of them."""
    return _overlapping(words, size)


def _overlapping(whole: T, size: int) -> list[T]:
    if len(whole) <= size:
        return [whole]
    last = len(whole) - size
    return [whole[start : start + size] for start in (*range(0, last, (size + 1) // 2), last)]


def spelling_rows(word: str, rows: int) -> list[int]:
    """Where a word and its character n-grams hash to. Stored weights depend on it."""
    marked = f"<{word}>".encode("utf-16-le", "replace")
    grams = [
        marked[at : at + size]
        for size in (4, 6, 8, 10)
        for at in range(0, len(marked) - size + 1, 2)
    ]
    return [crc32(gram) % rows for gram in (b"word" + marked, *grams)]


def senders(utterance: Utterance, lines: int) -> list[int]:
    """A token for each of the last `lines` lines of the context, newest first."""
    player, team = utterance.event.player_id, utterance.event.team
    return [
        SELF if line.player_id == player else TEAMMATE if team and line.team == team else OTHER
        for line in utterance.context[: -lines - 1 : -1]
    ]


@dataclass(frozen=True)
class WordTables:
    # Each word's row of `meanings`, commonest first. Row 0 is zeros, for all other words.
    vocabulary: dict[str, int]
    meanings: NDArray[np.float16]
    spellings: NDArray[np.float16]

    @classmethod
    def of(cls, bundle: Bundle) -> "WordTables":
        words = bundle.file(VOCABULARY).read_text("utf-8").split("\n")
        with safe_open(bundle.file(WEIGHTS), "numpy") as weights:
            return cls(
                {word: row for row, word in enumerate(words, 1)},
                weights.get_tensor("meanings"),
                weights.get_tensor("spellings"),
            )

    def vectors(self, words: Sequence[str]) -> Floats:
        rows = [spelling_rows(word, len(self.spellings)) for word in words]
        counts = np.array([len(each) for each in rows])
        grams = self.spellings[np.fromiter(chain.from_iterable(rows), np.int64)].astype(np.float32)
        spelt = np.add.reduceat(grams, counts.cumsum() - counts) / np.sqrt(counts)[:, None]
        meant = self.meanings[[self.vocabulary.get(word, 0) for word in words]]
        return np.concatenate([meant, spelt], axis=1, dtype=np.float32)
