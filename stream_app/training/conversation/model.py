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
from stream_app.inference.conversation.layout import LINEAR_WIDTH, WEIGHTS, Shape
from stream_app.inference.conversation.network import Networks

_MOMENT_FLOORS = (2e-6, 1.5e-4)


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
        columns = shape.spelling_width + LINEAR_WIDTH
        self.register_buffer("spellings", torch.zeros(shape.spelling_rows, columns))
        # The transformer's columns and the linear model's each have their own moment and rate.
        self.register_buffer("spelling_moments", torch.zeros(shape.spelling_rows, 2))
        self.spelling_rates = (0.0, 0.0)
        self._rows = cache(lambda word: np.array(spelling_rows(word, shape.spelling_rows)))

    @classmethod
    def of(cls, bundle: Bundle, dropout: float) -> "Model":
        weights = load_file(bundle.file(WEIGHTS))
        shape = Shape.model_validate(bundle.manifest.settings)
        words = list(WordTables.of(bundle).vocabulary)
        model = cls(shape, words, weights["meanings"].float(), dropout)
        model.networks.load(weights)
        model.spellings.copy_(weights["spellings"])
        return model

    def forward(self, lines: Sequence[Words]) -> tuple[Tensor, Tensor]:
        """The line network's inputs, for lines that each fit a window."""
        places = {word: place for place, word in enumerate(dict.fromkeys(chain(*lines)), 1)}
        lengths = np.array(list(map(len, lines)))
        padded = np.zeros((len(lines), lengths.max()), np.int64)
        padded[np.arange(lengths.max()) < lengths[:, None]] = [places[w] for w in chain(*lines)]
        indices = self._tensor(padded)
        rows = self._tensor([0, *(self.vocabulary.get(word, 0) for word in places)])
        meant = self.meanings[rows][indices]
        spelt, linear = (functional.embedding(indices, part) for part in self._spelt(["", *places]))
        if self.training:
            # Each of a word's two vectors must learn to do without the other.
            chance = torch.rand(*indices.shape, 1, device=indices.device)
            meant, spelt = meant * (chance > self.dropout), spelt * (chance < 1 - self.dropout)
        return torch.cat([meant, spelt, linear], 2), (indices > 0).float()

    @torch.no_grad()
    def read(self, lines: Sequence[Words]) -> Tensor:
        """The logits of lines of any length, as the scorer has them before any second opinion."""
        parts = [
            (row, window)
            for row, words in enumerate(lines)
            for window in windows(words or ("",), self.shape.window)
        ]
        logits = torch.full(
            (len(lines), len(self.shape.heads)), -torch.inf, device=self.meanings.device
        )
        for batch in by_length([len(window) for _, window in parts], 2048):
            rows = self._tensor([parts[index][0] for index in batch])[:, None]
            found = self.networks.lines(*self([parts[index][1] for index in batch]))
            logits.scatter_reduce_(0, rows.expand_as(found), found, "amax")
        return logits

    def _spelt(self, words: list[str]) -> tuple[Tensor, Tensor]:
        """Each word's spelling, for the transformer and for the linear model."""
        grams = [self._rows(word) for word in words]
        counts = np.array([len(each) for each in grams])
        rows, places = self._tensor(np.concatenate(grams)).unique(return_inverse=True)
        vectors = self.spellings[rows]
        weights = self._tensor(np.repeat(counts**-0.5, counts)).float()
        if self.training:
            vectors.requires_grad_().register_hook(partial(self._learn, rows))
        spelt, linear = vectors.split([self.shape.spelling_width, LINEAR_WIDTH], 1)
        offsets = self._tensor(counts.cumsum() - counts)
        summed = partial(functional.embedding_bag, places, offsets=offsets, mode="sum")
        thinned = functional.dropout(weights, 2 * self.dropout, self.training)
        return (
            summed(spelt.contiguous(), per_sample_weights=thinned),
            summed(linear.contiguous(), per_sample_weights=weights),
        )

    def _learn(self, rows: Tensor, gradient: Tensor) -> None:
        """Row-wise Adagrad on the rows that a batch used. A dense step would cost ten batches."""
        parts = gradient.split([self.shape.spelling_width, LINEAR_WIDTH], 1)
        squares = torch.stack([part.square().mean(1) for part in parts], 1)
        self.spelling_moments[rows] = moments = self.spelling_moments[rows] + squares
        # The floor keeps a rare n-gram from leaping on one small gradient.
        steps = -self._tensor(self.spelling_rates) / (moments + self._tensor(_MOMENT_FLOORS)).sqrt()
        changes = [part * step[:, None] for part, step in zip(parts, steps.T, strict=True)]
        self.spellings.index_add_(0, rows, torch.cat(changes, 1))

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.meanings.device)
