"""The words that the tagger reads, and their features, in training and in serving."""

import re
from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from stream_app.text.normalising import Word, normalise, words

TAGS = ("O", "T", "C", "D", "S", "P")
NGRAM_SIZES = range(3, 6)

Array = NDArray[np.float32]

_PLAIN = re.compile("[a-z0-9]+")
_ONE_OR_TWO = re.compile("[a-z0-9]+( [a-z0-9]+)?")
# `dd` is slang, but not in `:DD` or `:D:D:D`.
_MOUTH = re.compile(r"(?<=[:;=])(\w)\1*+(?: ?[:;=]++\1++)*+", re.IGNORECASE)


def tagged_words(text: str) -> list[Word]:
    """A line's words, without its signs and smileys."""
    lower = text.lower()
    if text.isascii() and normalise(text) == lower.rstrip():
        found = _plain_words(lower, 0)
    else:
        found = [
            part for word in words(text) if word.text[0].isalnum() for part in _as_typed(word, text)
        ]
    return [word for word in found if not _MOUTH.fullmatch(text, word.start, word.end)]


def _as_typed(word: Word, text: str) -> list[Word]:
    """CONDA tags spellings: `ezzz` is slang there, `miiid` is not, and `ass hole` is two words."""
    typed = text[word.start : word.end].lower()
    return _plain_words(typed, word.start) if _ONE_OR_TWO.fullmatch(typed) else [word]


def _plain_words(lower: str, offset: int) -> list[Word]:
    return [
        Word(word[0], offset + word.start(), offset + word.end()) for word in _PLAIN.finditer(lower)
    ]


def word_key(word: str) -> int:
    """A tagger stores these in place of words, which may be private chat."""
    return int.from_bytes(blake2b(word.encode(), digest_size=8).digest())


def ngram_rows(word: str, buckets: int) -> Iterator[int]:
    """FastText's rows for a word's character n-grams: FNV-1a over signed bytes."""
    marked = f"<{word}>"
    for size in NGRAM_SIZES:
        for start in range(len(marked) - size + 1):
            value = 2166136261
            for byte in marked[start : start + size].encode():
                value = (value ^ (byte - 256 if byte > 127 else byte)) * 16777619 & 0xFFFFFFFF
            yield value % buckets
