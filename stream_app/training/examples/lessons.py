"""Examples as arrays, in which millions of them are cheap to keep and to send."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from stream_app.inference.conversation.encoder import PADDING
from stream_app.inference.conversation.encoding import Floats, Integers
from stream_app.inference.conversation.tokens import ids_of, tokens_of
from stream_app.training.examples.example import Example, targets_of


@dataclass(frozen=True)
class Lessons:
    # Each line's words, joined by spaces.
    texts: list[str]
    # A column for each of ALL_HEADS, with NaN where there is no label.
    targets: NDArray[np.float16]
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Lessons":
        return cls(
            [" ".join(each.words) for each in examples],
            targets_of([each.labels for each in examples]).astype(np.float16),
            np.array([each.weight for each in examples], np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(
            [text for part in parts for text in part.texts],
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )


@dataclass(frozen=True)
class Tokens:
    """Lines as the encoder reads them, end to end."""

    ids: NDArray[np.int32]
    lengths: Integers

    @classmethod
    def of(cls, examples: Sequence[Example], tokenizer: Tokenizer, places: int) -> "Tokens":
        ids = cache(partial(ids_of, tokenizer))
        lines = [tokens_of(ids, each.words, each.before)[:places] for each in examples]
        lengths = np.array(list(map(len, lines)), np.int64)
        return cls(np.fromiter(chain.from_iterable(lines), np.int32), lengths)

    @classmethod
    def joined(cls, parts: Sequence["Tokens"]) -> "Tokens":
        ids = np.concatenate([part.ids for part in parts])
        return cls(ids, np.concatenate([part.lengths for part in parts]))

    def padded(self, batch: list[int] | Integers, device: torch.device) -> torch.Tensor:
        lengths = self.lengths[batch, None]
        places = np.arange(lengths.max())
        ids = self.ids.take(self._starts[batch, None] + places, mode="clip")
        return torch.from_numpy(np.where(places < lengths, ids, PADDING)).to(device).long()

    @property
    def checksum(self) -> int:
        return crc32(self.ids.data)

    @cached_property
    def _starts(self) -> Integers:
        return np.asarray(self.lengths.cumsum() - self.lengths)
