"""Fitting the line network."""

from functools import partial

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.conversation.layout import GAMES, LIKENESSES
from stream_app.inference.conversation.network import GAME_HEADS
from stream_app.training.conversation.model import Model
from stream_app.training.examples.lessons import Lessons
from stream_app.training.loop import Loop, fingerprint, mixed_precision, warm_cosine
from stream_app.training.recipes import Run, Settings

# Game chat is under half of the lines, and LoL's is the least of it. Telling sources apart or
# spotting pieces is a side job.
_WEIGHTS = {**dict.fromkeys(GAMES, 2.0), "lol": 3.0, **dict.fromkeys([*LIKENESSES, "piece"], 0.4)}
_OTHER_GAME = 0.15
# So that a line moves its n-grams as far in a GPU's large batch as in a small one.
_LARGEST_DIVISOR = 128


class LineFitting(Settings, frozen=True):
    passes: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    spelling_rate: NonNegativeFloat
    linear_rate: NonNegativeFloat
    dropout: NonNegativeFloat


def fit_lines(
    model: Model,
    lessons: Lessons,
    opinions: Tensor | None,
    fitting: LineFitting,
    seed: int,
    run: Run,
) -> None:
    """`lessons` holds every pass. A teacher's `opinions` are NaN where it gives none."""
    device, heads = torch.device(run.device), model.shape.heads
    labels = torch.from_numpy(lessons.targets[:, : len(heads)]).to(device)
    taught = labels if opinions is None else opinions.to(device)
    line_weights = torch.from_numpy(lessons.weights).to(device)[:, None]
    head_weights = torch.tensor([_WEIGHTS.get(head, 1.0) for head in heads], device=device)
    # A game's head need only be sensible on other lines, in case one is taken for that game's.
    unlabelled = torch.tensor([_OTHER_GAME if head in GAMES else 1.0 for head in heads]).to(device)
    errors = partial(functional.binary_cross_entropy_with_logits, reduction="sum")

    def loss(batch: list[int]) -> Tensor:
        rows = torch.tensor(batch, device=device)
        inputs = model([tuple(lessons.texts[index].split(" ")) for index in batch])
        with mixed_precision(device):
            logits, linear = model.networks.lines.opinions(*inputs)
        known, weight = labels[rows].float(), line_weights[rows] * head_weights
        wanted = torch.stack([known, taught[rows].float()]).nanmean(0)
        shares = torch.where(known.isnan(), unlabelled, 1) * ~wanted.isnan()
        total = errors(logits.float(), wanted.nan_to_num(), weight * shares)
        # The linear model learns the labels alone, so that it errs apart from the teacher.
        known, weight = known[:, GAME_HEADS], weight[:, GAME_HEADS]
        total += errors(linear.float(), known.nan_to_num(), weight * ~known.isnan())
        return total / min(len(batch), _LARGEST_DIVISOR)

    def schedule(done: float) -> float:
        share = min(1, 2 - 2 * done)
        model.spelling_rates = (fitting.spelling_rate * share, fitting.linear_rate * share)
        return warm_cosine(done)

    start = [value.sum().item() for value in (model.meanings, *model.state_dict().values())]
    sums = [each.nansum(dtype=torch.float64).item() for each in (labels, taught)]
    name = fingerprint(model.shape, fitting, seed, start, lessons.texts, sums)
    optimizer = torch.optim.AdamW(
        model.networks.lines.parameters(), fitting.learning_rate, weight_decay=0.05, fused=True
    )
    checkpoint = run.work / f"lines-{name}.safetensors"
    Loop("lines", model, optimizer, loss, checkpoint, run.say, schedule).run(
        [text.count(" ") for text in lessons.texts],
        epochs=1,
        batch_size=fitting.batch_size,
        seed=seed,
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
