"""Pretraining the encoder on chat: it guesses hidden tokens of lines with their senders."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_app.inference.conversation.encoder import Encoder
from stream_app.inference.conversation.tokens import MASK, UNKNOWN
from stream_app.training.examples.lessons import Tokens
from stream_app.training.loop import mixed_precision
from stream_app.training.masking import hide
from stream_app.training.recipes import Run
from stream_app.training.teacher.fitting import Stage, learn


class _Guesser(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        width = encoder.shape.width
        self.encoder = encoder
        self.heads = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.heads_bias = nn.Parameter(torch.zeros(encoder.shape.vocabulary))

    def forward(self, tokens: Tensor) -> Tensor:
        shown, chosen = hide(tokens, tokens > UNKNOWN, MASK, range(UNKNOWN, len(self.heads_bias)))
        places = chosen.nonzero(as_tuple=True)
        states = self.heads(self.encoder.states(shown)[places])
        logits = functional.linear(states, self.encoder.tokens.weight, self.heads_bias)
        errors = functional.cross_entropy(logits, tokens[places], reduction="sum")
        return errors / max(1, len(logits))


def pretrain(encoder: Encoder, tokens: Tokens, stage: Stage, seed: int, run: Run) -> None:
    guesser, device = _Guesser(encoder), torch.device(run.device)

    def loss(batch: list[int]) -> Tensor:
        with mixed_precision(device):
            errors: Tensor = guesser(tokens.padded(batch, device))
        return errors

    learn("pretraining", guesser, loss, tokens, stage, seed, run)
