"""From text to what the networks read. Training and serving share it."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.layout import VOCABULARY, WEIGHTS
from stream_app.text.normalising import normalise, split

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Words = tuple[str, ...]
# An earlier line, after its sender token.
Turn = tuple[int, Words]
T = TypeVar("T", str, Words)

# Sender tokens, relative to the judged line's sender. NOBODY pads a short context.
NOBODY, SELF, TEAMMATE, OTHER = range(4)
# Stands for TEAMMATE or OTHER where that player also wrote the next line.
SAME_AS_NEXT = 4

_LONGEST_WORD = 24
_MANY_WINDOWS = 8


def words_of(text: str) -> Words:
    """A line's normalised words and signs. An endless word is read in overlapping parts."""
    words = split(normalise(text))
    if max(map(len, words), default=0) > _LONGEST_WORD:
        return tuple(
            part for word in words for part in _overlapping(word, _LONGEST_WORD, _LONGEST_WORD // 2)
        )
    return tuple(words)


def windows(words: Words, size: int) -> list[Words]:
    """Runs of `size` words. Any phrase of up to half that many stands whole in one of them.

    In a very long line that holds for a quarter as many, which saves a third of the work.
    """
    return _overlapping(words, size, size // (2 if len(words) < _MANY_WINDOWS * size else 4))


def _overlapping(whole: T, size: int, overlap: int) -> list[T]:
    if len(whole) <= size:
        return [whole]
    starts = [*range(0, len(whole) - size, size - overlap), len(whole) - size]
    return [whole[start : start + size] for start in starts]


# The language model and the word tables ask for the same new words, one after the other.
@lru_cache(maxsize=8192)
def _spelling_hashes(word: str) -> bytes:
    """Of a word and its character n-grams. Stored weights depend on them."""
    marked = f"<{word}>".encode("utf-16-le", "replace")
    grams = map(marked.__getitem__, _gram_places(len(marked)))
    return array("I", [crc32(b"word" + marked), *map(crc32, grams)]).tobytes()


@lru_cache(maxsize=64)
def _gram_places(length: int) -> list[slice]:
    return [slice(at, at + size) for size in (4, 6, 8, 10) for at in range(0, length - size + 1, 2)]


def spelling_rows(word: str, rows: int) -> list[int]:
    """Where a word and its n-grams hash to, in a table of this many rows."""
    return [each % rows for each in array("I", _spelling_hashes(word))]


def spelt_vectors(table: NDArray[np.float16], words: Sequence[str]) -> Floats:
    """For each word, the sum of its n-grams' rows, over the root of their number."""
    hashes = list(map(_spelling_hashes, words))
    counts = np.array(list(map(len, hashes))) // 4
    rows = np.frombuffer(b"".join(hashes), np.uint32) % len(table)
    sums = np.add.reduceat(table.take(rows, 0).astype(np.float32), counts.cumsum() - counts)
    return np.asarray(sums / np.sqrt(counts)[:, None], np.float32)


def as_bytes(matrix: Floats) -> list[bytes]:
    """Each row as bytes, since joining those is the fastest way to build a batch."""
    rows: list[bytes] = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}").ravel().tolist()
    return rows


def recent(utterance: Utterance, count: int) -> Sequence[Line]:
    """The part of the context that the model reads, newest line first."""
    return utterance.context[: -count - 1 : -1]


def senders(event: Event, lines: Sequence[Line]) -> list[int]:
    player, team = event.player_id, event.team or False
    tokens, later = [], player
    for line in lines:
        if (sender := line.player_id) == player:
            tokens.append(SELF)
        elif sender == later:
            tokens.append(SAME_AS_NEXT)
        else:
            tokens.append(TEAMMATE if line.team == team else OTHER)
        later = sender
    return tokens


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
        spelt = spelt_vectors(self.spellings, words)
        meant = self.meanings[[self.vocabulary.get(word, 0) for word in words]]
        return np.concatenate([meant, spelt], axis=1, dtype=np.float32)
