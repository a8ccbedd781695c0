"""The words that the tagger reads, and their features, in training and in serving."""

import re
from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from stream_app.domain.text import Word, normalise, words

TAGS = ("O", "T", "C", "D", "S", "P")
NGRAM_SIZES = range(3, 6)

Array = NDArray[np.float32]

_PLAIN = re.compile("[a-z0-9]+")
# `dd` is slang, but not in `:DD` or `:D:D:D`.
_MOUTH = re.compile(r"(?<=[:;=])(\w)\1*+(?: ?[:;=]++\1++)*+", re.IGNORECASE)


def tagged_words(text: str) -> list[Word]:
    """A line's words, without its signs and smileys."""
    lower = text.lower()
    if text.isascii() and normalise(text) == lower.rstrip():
        found = [Word(word[0], *word.span()) for word in _PLAIN.finditer(lower)]
    else:
        found = [_as_typed(word, text) for word in words(text) if word.text[0].isalnum()]
    return [word for word in found if not _MOUTH.fullmatch(text, word.start, word.end)]


def _as_typed(word: Word, text: str) -> Word:
    """CONDA tags a spelling, not a word: `ezzz` is slang there, and `miiid` is not."""
    typed = text[word.start : word.end].lower()
    return word._replace(text=typed) if _PLAIN.fullmatch(typed) else word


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
