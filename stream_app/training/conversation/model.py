"""The whole model while it learns: word tables and both networks."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.encoding import Words, WordTables, spelling_rows, windows
from stream_app.inference.conversation.layout import HEADS, WEIGHTS, Shape
from stream_app.inference.conversation.network import Networks

_MOMENT_FLOOR = 1e-7


class Model(nn.Module):
    meanings: Tensor
    spellings: Tensor
    spelling_moments: Tensor

    def __init__(self, shape: Shape, words: list[str], meanings: Tensor, dropout: float) -> None:
        super().__init__()
        self.shape, self.dropout = shape, dropout
        self.vocabulary = {word: row for row, word in enumerate(words, 1)}
        self.networks = Networks(shape, dropout)
        self.register_buffer("meanings", meanings, persistent=False)
        # Zeros, so that an n-gram that training never saw says nothing.
        self.register_buffer("spellings", torch.zeros(shape.spelling_rows, shape.spelling_width))
        self.register_buffer("spelling_moments", torch.zeros(shape.spelling_rows))
        self.spelling_rate = 0.0
        self._rows = cache(partial(spelling_rows, rows=shape.spelling_rows))

    @classmethod
    def of(cls, bundle: Bundle, dropout: float) -> "Model":
        weights = load_file(bundle.file(WEIGHTS))
        shape = Shape.model_validate(bundle.manifest.settings)
        words = list(WordTables.of(bundle).vocabulary)
        model = cls(shape, words, weights["meanings"].float(), dropout)
        model.networks.load(weights)
        model.spellings.copy_(weights["spellings"])
        return model

    def forward(self, lines: Sequence[Words]) -> Tensor:
        """The logits of lines that each fit a window."""
        places = {word: place for place, word in enumerate(dict.fromkeys(chain(*lines)), 1)}
        length = max(map(len, lines))
        padded = [[places[word] for word in words] + [0] * (length - len(words)) for words in lines]
        indices = self._tensor(padded)
        rows = self._tensor([0, *(self.vocabulary.get(word, 0) for word in places)])
        meant = self.meanings[rows][indices]
        spelt = functional.embedding(indices, self._spelt(["", *places]))
        if self.training:
            # Each of a word's two vectors must learn to do without the other.
            chance = torch.rand(*indices.shape, 1, device=indices.device)
            meant, spelt = meant * (chance > self.dropout), spelt * (chance < 1 - self.dropout)
        logits: Tensor = self.networks.lines(torch.cat([meant, spelt], 2), (indices > 0).float())
        return logits.float()

    @torch.no_grad()
    def read(self, lines: Sequence[Words]) -> Tensor:
        """The logits of lines of any length, as the scorer computes them."""
        parts = [
            (row, window)
            for row, words in enumerate(lines)
            for window in windows(words or ("",), self.shape.window)
        ]
        logits = torch.full((len(lines), len(HEADS)), -torch.inf, device=self.meanings.device)
        for batch in by_length([len(window) for _, window in parts], 2048):
            rows = self._tensor([parts[index][0] for index in batch])[:, None]
            found = self([parts[index][1] for index in batch])
            logits.scatter_reduce_(0, rows.expand_as(found), found, "amax")
        return logits

    def _spelt(self, words: list[str]) -> Tensor:
        grams = [self._rows(word) for word in words]
        counts = np.array([len(each) for each in grams])
        rows, places = np.unique(np.fromiter(chain(*grams), np.int64), return_inverse=True)
        vectors = self.spellings[self._tensor(rows)]
        weights = self._tensor(np.repeat(counts**-0.5, counts)).float()
        if self.training:
            weights = functional.dropout(weights, 2 * self.dropout)
            vectors.requires_grad_().register_hook(partial(self._learn, self._tensor(rows)))
        offsets = self._tensor(counts.cumsum() - counts)
        return functional.embedding_bag(
            self._tensor(places), vectors, offsets, mode="sum", per_sample_weights=weights
        )

    def _learn(self, rows: Tensor, gradient: Tensor) -> None:
        """Row-wise Adagrad on the rows that a batch used. A dense step would cost ten batches."""
        moments = self.spelling_moments[rows] + gradient.square().mean(1)
        self.spelling_moments[rows] = moments
        # The floor keeps a rare n-gram from leaping on one small gradient.
        steps = self.spelling_rate / (moments + _MOMENT_FLOOR).sqrt()
        self.spellings.index_add_(0, rows, gradient * -steps[:, None])

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.meanings.device)
