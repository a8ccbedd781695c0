"""Fine-tuning the encoder on labelled lines, and the loop that its other stages share."""

from collections.abc import Callable
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from stream_app.inference.conversation.encoder import Encoder
from stream_app.inference.conversation.layout import ALL_HEADS, GAMES, LIKENESSES
from stream_app.training.examples.lessons import Lessons, Tokens
from stream_app.training.examples.mixture import Share
from stream_app.training.loop import Loop, fingerprint, mixed_precision
from stream_app.training.recipes import Run, Settings

# The fast model alone answers for the others.
LEARNED = tuple(head for head in ALL_HEADS if head not in (*LIKENESSES, "piece", "opening"))
# The heads start from nothing, so they must move faster than what was pretrained.
_HEAD_RATE = 10
# A game's line has one such label, beside a dozen categories.
_GAME_WEIGHT = 2


class Stage(Settings, frozen=True):
    passes: NonNegativeInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat


class Fitting(Stage, frozen=True):
    passes: PositiveInt
    # These first layers and the tokens stay as they were, which saves a CPU a quarter of its time.
    frozen_layers: NonNegativeInt = 0
    # The share of lines that are read with their earlier lines, besides those that need them.
    context: Share


def fit(
    encoder: Encoder, lessons: Lessons, tokens: Tokens, fitting: Fitting, seed: int, run: Run
) -> None:
    device = torch.device(run.device)
    targets = torch.from_numpy(lessons.targets).to(device).float()
    heads = [_GAME_WEIGHT if head in GAMES else float(head in LEARNED) for head in ALL_HEADS]
    weights = torch.outer(torch.from_numpy(lessons.weights), torch.tensor(heads)).to(device)
    weights, targets = weights * ~targets.isnan(), targets.nan_to_num()

    def loss(batch: list[int]) -> Tensor:
        rows = torch.tensor(batch, device=device)
        with mixed_precision(device):
            logits = encoder(tokens.padded(batch, device))
        errors = functional.binary_cross_entropy_with_logits(
            logits.float(), targets[rows], weights[rows], reduction="sum"
        )
        return errors / fitting.batch_size

    encoder.requires_grad_(not fitting.frozen_layers)
    encoder.layers[fitting.frozen_layers :].requires_grad_()
    encoder.heads.requires_grad_()
    learn("fine-tuning", encoder, loss, tokens, fitting, seed, run, targets.sum().item())


def learn(
    title: str,
    model: nn.Module,
    loss: Callable[[list[int]], Tensor],
    tokens: Tokens,
    stage: Stage,
    seed: int,
    run: Run,
    labels: float = 0,
) -> None:
    """`tokens` holds every pass, and `labels` is a checksum of what is taught of them."""
    start = [value.sum().item() for value in model.cpu().state_dict().values()]
    name = fingerprint(stage, seed, start, tokens.checksum, labels)
    run.say(f"{title}: {len(tokens.lengths):,} lines of {len(tokens.ids):,} tokens")
    moving = [each for each in model.to(run.device).named_parameters() if each[1].requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [value for key, value in moving if not key.startswith("heads")]},
        {
            "params": [value for key, value in moving if key.startswith("heads")],
            "boost": _HEAD_RATE,
        },
    ]
    optimizer = torch.optim.AdamW(groups, stage.learning_rate, weight_decay=0.01, fused=True)
    Loop(title, model, optimizer, loss, run.work / f"{title}-{name}.safetensors", run.say).run(
        tokens.lengths.tolist(), epochs=1, batch_size=stage.batch_size, seed=seed
    )
