"""Fitting the line network, then calibrating its categories."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.conversation.layout import ASSESSED, GAMES, HEADS, LIKENESSES
from stream_app.inference.conversation.network import GAME_HEADS
from stream_app.training.conversation.examples import Example
from stream_app.training.conversation.model import Model
from stream_app.training.loop import Loop, fingerprint, mixed_precision, warm_cosine
from stream_app.training.recipes import Run, Settings

# Game chat is under half of the lines, and telling sources apart or spotting pieces is a side job.
_WEIGHTS = {**dict.fromkeys(GAMES, 2.0), **dict.fromkeys([*LIKENESSES, "piece"], 0.4)}
_HEAD_WEIGHTS = [_WEIGHTS.get(head, 1.0) for head in HEADS]


class LineFitting(Settings, frozen=True):
    passes: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    spelling_rate: NonNegativeFloat
    linear_rate: NonNegativeFloat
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
        inputs = model([examples[index].words for index in batch])
        with mixed_precision(device):
            logits, linear = model.networks.lines.opinions(*inputs)
        errors = partial(functional.binary_cross_entropy_with_logits, reduction="sum")
        wanted, weight = targets[batch], weights[batch]
        total = errors(logits.float(), wanted, weight)
        return (total + errors(linear, wanted[:, GAME_HEADS], weight[:, GAME_HEADS])) / len(batch)

    def schedule(done: float) -> float:
        share = min(1, 2 - 2 * done)
        model.spelling_rates = (fitting.spelling_rate * share, fitting.linear_rate * share)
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


def platt(logits: Tensor, targets: Tensor, *, shifted: bool = True) -> tuple[float, float]:
    """The scale and shift that make `logits` calibrated. With little to go on, 1 and 0."""
    line = torch.tensor([1.0, 0.0], device=logits.device, requires_grad=True)
    identity = line.detach().clone()
    optimizer = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        errors = functional.binary_cross_entropy_with_logits(
            logits * line[0] + line[1] * shifted, targets, reduction="sum"
        )
        total = (errors + 5 * (line - identity).square().sum()) / max(1, len(logits))
        total.backward()
        return total

    optimizer.step(loss)
    scale, shift = line.tolist()
    return scale, shift


def calibrate_categories(model: Model, examples: Sequence[Example]) -> None:
    """Fold into each category's head the temperature that suits lines it never learned.

    Nothing is shifted: how common a category is among written examples is our own choice.
    """
    logits = model.read([each.words for each in examples])
    targets = targets_of(examples).to(logits.device)
    heads = model.networks.lines.heads
    for column in range(len(ASSESSED)):
        known = ~targets[:, column].isnan()
        scale, _ = platt(logits[known, column], targets[known, column], shifted=False)
        heads.weight.data[column] *= scale
        heads.bias.data[column] *= scale
