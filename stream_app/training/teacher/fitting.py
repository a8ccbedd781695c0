"""Fine-tuning the encoder on labelled lines, some of them with their context."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.conversation.encoder import padded
from stream_app.inference.conversation.encoding import OTHER, Turn, Words
from stream_app.inference.conversation.layout import ABUSE, ALL_HEADS, LIKENESSES
from stream_app.inference.conversation.tokens import tokens_of
from stream_app.training.examples.example import Example, Labels, categories_of, targets_of
from stream_app.training.examples.mixture import Share
from stream_app.training.loop import Loop, fingerprint, mixed_precision
from stream_app.training.recipes import Run, Settings
from stream_app.training.teacher.teacher import Teacher

# The fast model alone answers for these.
_UNLEARNED = (*LIKENESSES, "piece", "opening")
# The heads start from nothing, so they must move faster than what was pretrained.
_HEAD_RATE = 15
_HEAVIEST = 3


class Fitting(Settings, frozen=True):
    passes: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    # The first layers and the tokens stay as they were pretrained, which saves a quarter.
    frozen_layers: NonNegativeInt
    # The share of lines that are read with their earlier lines, besides those that need them.
    context: Share


def lessons(examples: Sequence[Example], context: float, rng: random.Random) -> list[Example]:
    """A pass as the encoder reads it. Lines that repeat are read once, with their mean labels."""
    replies = [each for each in examples if each.in_context]
    openings = [each.before for each in replies if each.before[-1:]]
    read = [each._replace(labels=each.in_context or {}) for each in replies]
    for each in examples:
        if not any(head not in _UNLEARNED for head in each.labels):
            continue
        chance = rng.random()
        if openings and chance < context / 4 and not any(map(each.labels.get, ABUSE)):
            # After sad news, most lines are still about something else.
            last = (OTHER, rng.choice(openings)[-1][1])
            each = each._replace(before=(last,), labels=categories_of(each.labels))
        elif chance > context:
            each = each._replace(before=())
        read.append(each)
    alike: dict[tuple[Words, tuple[Turn, ...]], list[Example]] = defaultdict(list)
    for each in read:
        alike[each.words, each.before].append(each)
    return [
        Example(words, _mean(same), min(_HEAVIEST, sum(e.weight for e in same) ** 0.7), before)
        for (words, before), same in alike.items()
    ]


def fit(
    teacher: Teacher, passes: list[list[Example]], fitting: Fitting, seed: int, run: Run
) -> None:
    encoder, device = teacher.encoder.to(run.device), torch.device(run.device)
    examples = list(chain(*passes))
    tokens = [
        tokens_of(teacher.tokenizer, each.words, each.before)[: encoder.shape.places]
        for each in examples
    ]
    run.say(f"{len(examples):,} lines of {sum(map(len, tokens)):,} tokens")
    known = targets_of([each.labels for each in examples])
    known[:, [ALL_HEADS.index(head) for head in _UNLEARNED]] = np.nan
    targets = torch.from_numpy(known).to(device)
    weights = torch.tensor([float(each.weight) for each in examples], device=device)[:, None]
    weights, targets = weights * ~targets.isnan(), targets.nan_to_num()

    def loss(batch: list[int]) -> Tensor:
        with mixed_precision(device):
            logits = encoder(padded([tokens[index] for index in batch], device))
        errors = functional.binary_cross_entropy_with_logits(
            logits.float(), targets[batch], weights[batch], reduction="sum"
        )
        return errors / fitting.batch_size

    encoder.requires_grad_(not fitting.frozen_layers)
    encoder.tokens.requires_grad_(False)
    encoder.layers[fitting.frozen_layers :].requires_grad_()
    encoder.heads.requires_grad_()
    body = [p for name, p in encoder.named_parameters() if p.requires_grad and "heads" not in name]
    groups: list[dict[str, Any]] = [
        {"params": body},
        {"params": encoder.heads.parameters(), "boost": _HEAD_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, fitting.learning_rate, weight_decay=0.01, fused=True)
    start = [value.sum().item() for value in encoder.state_dict().values()]
    name = fingerprint(fitting, seed, start, tokens, targets.sum().item())
    checkpoint = run.work / f"teacher-{name}.safetensors"
    Loop("teacher", encoder, optimizer, loss, checkpoint, run.say).run(
        list(map(len, tokens)), epochs=1, batch_size=fitting.batch_size, seed=seed
    )


def _mean(examples: list[Example]) -> Labels:
    labels = defaultdict(list)
    for each in examples:
        for head, label in each.labels.items():
            labels[head].append(label)
    return {head: sum(each) / len(each) for head, each in labels.items()}
