"""Fitting the context network, on the logits of a line network that has finished learning."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.contract.utterances import Utterance
from stream_app.inference.conversation.encoding import (
    NOBODY,
    OTHER,
    TEAMMATE,
    recent,
    senders,
    words_of,
)
from stream_app.inference.conversation.layout import EXPERTS, HEADS
from stream_app.training.conversation.fitting import platt
from stream_app.training.conversation.model import Model
from stream_app.training.loop import Loop, fingerprint
from stream_app.training.recipes import Run, Settings

_NO_EXPERT = -1


class ContextFitting(Settings, frozen=True):
    epochs: PositiveFloat
    batch_size: PositiveInt
    learning_rate: PositiveFloat


class Judged(NamedTuple):
    utterance: Utterance
    # None where only the line's source is to be learned.
    toxic: bool | None
    # Which of EXPERTS learned this line's source, where they differ in that.
    expert: str | None = None
    weight: float = 1


class Conversations:
    """Labelled utterances as the context network reads them."""

    def __init__(self, model: Model, judged: Sequence[Judged]) -> None:
        count, device = model.shape.context_lines, model.meanings.device
        rows: dict[str, int] = {}
        lines, tokens = [], []
        for utterance, *_ in judged:
            earlier = recent(utterance, count)
            texts = [utterance.event.text, *(line.text for line in earlier)]
            padding = [NOBODY] * (count - len(earlier))
            lines.append([rows.setdefault(text, len(rows)) for text in texts] + padding)
            tokens.append(senders(utterance.event, earlier) + padding)
        self.logits = model.read([words_of(text) for text in rows])[:, : len(HEADS)]
        self.lines = torch.tensor(lines, device=device)
        self.senders = torch.tensor(tokens, device=device)
        self.toxic = torch.tensor([float(bool(each.toxic)) for each in judged], device=device)
        self.labelled = torch.tensor([each.toxic is not None for each in judged], device=device)
        experts = [EXPERTS.index(each.expert) if each.expert else _NO_EXPERT for each in judged]
        self.experts = torch.tensor(experts, device=device)
        self.weights = torch.tensor([float(each.weight) for each in judged], device=device)

    def weighed(self, model: Model, batch: list[int] | slice) -> tuple[Tensor, Tensor]:
        logits, tokens = self.logits[self.lines[batch]], self.senders[batch]
        if model.training:
            # Many logs name no teams, and every match starts with no context.
            chance = torch.rand(len(tokens), 1, device=tokens.device)
            tokens = tokens.masked_fill((chance < 0.3) & (tokens == TEAMMATE), OTHER)
            tokens = tokens.masked_fill(chance > 0.9, NOBODY)
        return model.networks.context.weighed(logits[:, 0], logits[:, 1:], tokens)


def fit_context(
    model: Model, judged: Sequence[Judged], fitting: ContextFitting, seed: int, run: Run
) -> None:
    taught = Conversations(model, judged)

    def loss(batch: list[int]) -> Tensor:
        toxicity, shares = taught.weighed(model, batch)
        errors = functional.binary_cross_entropy_with_logits(
            toxicity, taught.toxic[batch], reduction="none"
        )
        # Every head fits the lines that it learned, so errors alone say little of whom to trust.
        confusion = functional.nll_loss(
            shares, taught.experts[batch], ignore_index=_NO_EXPERT, reduction="none"
        )
        errors = errors * taught.labelled[batch]
        return ((errors + confusion) * taught.weights[batch]).mean()

    parts = (taught.logits, taught.lines, taught.senders, taught.toxic, taught.weights)
    name = fingerprint(model.shape, fitting, seed, [part.sum().item() for part in parts])
    optimizer = torch.optim.AdamW(
        model.networks.context.parameters(), fitting.learning_rate, weight_decay=0.05, fused=True
    )
    checkpoint = run.work / f"context-{name}.safetensors"
    model.train()
    Loop("context", model.networks.context, optimizer, loss, checkpoint, run.say).run(
        [0] * len(judged), epochs=fitting.epochs, batch_size=fitting.batch_size, seed=seed
    )
    model.eval()


def calibrate_toxicity(model: Model, judged: Sequence[Judged]) -> Tensor:
    """Fold in what calibrates toxicity on these held-out lines, and give their probabilities."""
    held_out = Conversations(model, judged)
    with torch.no_grad():
        logits, _ = held_out.weighed(model, slice(None))
    scale, shift = platt(logits, held_out.toxic)
    model.networks.context.calibration.data = logits.new_tensor([scale, shift])
    return (logits * scale + shift).sigmoid()
