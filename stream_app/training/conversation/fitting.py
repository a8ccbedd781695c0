"""Fitting the line network."""

from collections.abc import Sequence
from functools import partial

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.conversation.layout import GAMES, LIKENESSES
from stream_app.inference.conversation.network import GAME_HEADS
from stream_app.training.conversation.model import Model
from stream_app.training.examples.example import Example, targets_of
from stream_app.training.loop import Loop, fingerprint, mixed_precision, warm_cosine
from stream_app.training.recipes import Run, Settings

# Game chat is under half of the lines, and telling sources apart or spotting pieces is a side job.
_WEIGHTS = {**dict.fromkeys(GAMES, 2.0), **dict.fromkeys([*LIKENESSES, "piece"], 0.4)}


class LineFitting(Settings, frozen=True):
    passes: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    spelling_rate: NonNegativeFloat
    linear_rate: NonNegativeFloat
    dropout: NonNegativeFloat


def _targets(model: Model, examples: Sequence[Example]) -> Tensor:
    targets = targets_of([each.labels for each in examples])[:, : len(model.shape.heads)]
    return torch.from_numpy(targets).to(model.meanings.device)


def fit_lines(
    model: Model, examples: Sequence[Example], fitting: LineFitting, seed: int, run: Run
) -> None:
    """`examples` holds every pass."""
    device = torch.device(run.device)
    targets = _targets(model, examples)
    weights = torch.outer(
        torch.tensor([float(each.weight) for each in examples]),
        torch.tensor([_WEIGHTS.get(head, 1.0) for head in model.shape.heads]),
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
    name = fingerprint(
        model.shape, fitting, seed, start, [each.words for each in examples], targets.sum().item()
    )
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
