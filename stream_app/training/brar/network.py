"""BRAR in torch, for training. `inference.tagger` computes the same from `export`."""

from math import log
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from stream_app.inference.brar.words import TAGS
from stream_app.training.brar.settings import Parts


class Network(nn.Module):
    def __init__(
        self, dimensions: int, units: int, parts: Parts, forcing_weight: float = 1
    ) -> None:
        super().__init__()
        self.parts = parts
        width = 2 * units if parts.bilstm else dimensions
        self.lstm = nn.LSTM(dimensions, units, batch_first=True, bidirectional=True)
        self.attention = nn.Parameter(torch.randn(width, width) / width)
        self.alpha = nn.Parameter(torch.tensor(0.1))
        self.output = nn.Linear(width, len(TAGS))
        self.log_forcing = nn.Parameter(torch.tensor(log(forcing_weight)), parts.learned_forcing)
        self.transitions = nn.Parameter(torch.zeros(len(TAGS), len(TAGS)), requires_grad=parts.crf)

    def forward(self, vectors: Tensor, frequencies: Tensor, mask: Tensor) -> Tensor:
        """Emission scores, by line, position and tag."""
        states, lengths = vectors, mask.sum(1)
        if self.parts.bilstm:
            packed = pack_padded_sequence(states, lengths.cpu(), True, enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        if self.parts.attention:
            query = states[torch.arange(len(states)), lengths - 1] @ self.attention
            scores = (states * query[:, None]).sum(2).masked_fill(~mask, -torch.inf)
            states = states + self.alpha * (scores.softmax(1)[:, None] @ states)
        emissions: Tensor = self.output(states) + self._forcing() * frequencies
        return emissions

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """A line's mean negative log-likelihood. With no transitions, it is cross-entropy."""
        true_path = (emissions.gather(2, tags[..., None])[..., 0] * mask).sum()
        true_path = true_path + (self.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum()
        paths, *later = emissions.unbind(1)
        for position, emission in enumerate(later, 1):
            longer = (paths[:, :, None] + self.transitions).logsumexp(1) + emission
            paths = torch.where(mask[:, position, None], longer, paths)
        return (paths.logsumexp(1).sum() - true_path) / len(tags)

    def export(self) -> dict[str, NDArray[Any]]:
        weights = {
            "output": self.output.weight.T,
            "output_bias": self.output.bias,
            "forcing": self._forcing(),
        }
        if self.parts.bilstm:
            weights["lstm_input"] = self._both_ways("weight_ih").mT
            weights["lstm_recurrent"] = self._both_ways("weight_hh").mT
            weights["lstm_bias"] = self._both_ways("bias_ih") + self._both_ways("bias_hh")
        if self.parts.attention:
            weights |= {"attention": self.attention, "alpha": self.alpha}
        if self.parts.crf:
            weights["transitions"] = self.transitions
        return {
            name: np.array(value.numpy(force=True), order="C") for name, value in weights.items()
        }

    def _forcing(self) -> Tensor:
        return self.log_forcing.exp() * self.parts.forcing

    def _both_ways(self, name: str) -> Tensor:
        return torch.stack([getattr(self.lstm, f"{name}_l0{way}") for way in ("", "_reverse")])
