"""Fitting the line network, then calibrating its categories."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.conversation.layout import ASSESSED, HEADS
from stream_app.training.conversation.examples import Example
from stream_app.training.conversation.model import Model
from stream_app.training.loop import Loop, fingerprint, mixed_precision, warm_cosine
from stream_app.training.recipes import Run, Settings

# Telling the corpora apart is a side job.
_HEAD_WEIGHTS = [0.15 if head.startswith("like_") else 1.0 for head in HEADS]


class LineFitting(Settings, frozen=True):
    passes: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    spelling_rate: NonNegativeFloat
    dropout: NonNegativeFloat


def targets_of(examples: Sequence[Example]) -> Tensor:
    """A row for each example and a column for each head, with NaN where there is no label."""
    targets = np.full((len(examples), len(HEADS)), np.nan, np.float32)
    columns = {head: column for column, head in enumerate(HEADS)}
    for row, example in zip(targets, examples, strict=True):
        for head, label in example.labels.items():
            row[columns[head]] = label
    return torch.from_numpy(targets)


def fit_lines(
    model: Model, examples: Sequence[Example], fitting: LineFitting, seed: int, run: Run
) -> None:
    """`examples` holds every pass."""
    device = torch.device(run.device)
    targets = targets_of(examples).to(device)
    weights = torch.outer(
        torch.tensor([float(each.weight) for each in examples]), torch.tensor(_HEAD_WEIGHTS)
    ).to(device)
    weights, targets = weights * ~targets.isnan(), targets.nan_to_num()

    def loss(batch: list[int]) -> Tensor:
        with mixed_precision(device):
            logits = model([examples[index].words for index in batch])
        return functional.binary_cross_entropy_with_logits(
            logits, targets[batch], weights[batch], reduction="sum"
        ) / len(batch)

    def schedule(done: float) -> float:
        model.spelling_rate = fitting.spelling_rate * min(1, 2 - 2 * done)
        return warm_cosine(done)

    start = [value.sum().item() for value in (model.meanings, *model.state_dict().values())]
    name = fingerprint(model.shape, fitting, seed, start, [tuple(each) for each in examples])
    optimizer = torch.optim.AdamW(
        model.networks.lines.parameters(), fitting.learning_rate, weight_decay=0.05, fused=True
    )
    checkpoint = run.work / f"lines-{name}.safetensors"
    Loop("lines", model, optimizer, loss, checkpoint, run.say, schedule).run(
        [len(each.words) for each in examples], epochs=1, batch_size=fitting.batch_size, seed=seed
    )
    # Rounded as the bundle stores them.
    model.spellings.copy_(model.spellings.half())


def platt(logits: Tensor, targets: Tensor) -> tuple[float, float]:
    """The scale and shift that make `logits` calibrated. With little to go on, 1 and 0."""
    line = torch.tensor([1.0, 0.0], device=logits.device, requires_grad=True)
    identity = line.detach().clone()
    optimizer = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        errors = functional.binary_cross_entropy_with_logits(
            logits * line[0] + line[1], targets, reduction="sum"
        )
        total = (errors + 5 * (line - identity).square().sum()) / max(1, len(logits))
        total.backward()
        return total

    optimizer.step(loss)
    scale, shift = line.tolist()
    return scale, shift


def calibrate_categories(model: Model, examples: Sequence[Example]) -> None:
    """Fold into each category's head what calibrates it on lines that it never learned."""
    logits = model.read([each.words for each in examples])
    targets = targets_of(examples).to(logits.device)
    heads = model.networks.lines.heads
    for column in range(len(ASSESSED)):
        known = ~targets[:, column].isnan()
        scale, shift = platt(logits[known, column], targets[known, column])
        heads.weight.data[column] *= scale
        heads.bias.data[column] = heads.bias.data[column] * scale + shift
