"""The `distil` method: an encoder of fewer layers learns to answer as its teacher does."""

import random
from copy import deepcopy

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional

from stream_app.inference.bundle import load_bundle
from stream_app.inference.conversation.encoder import PADDING, Encoder, pooled
from stream_app.training.examples.example import Example
from stream_app.training.examples.lessons import Tokens
from stream_app.training.examples.mixture import Mix, Mixture, Share
from stream_app.training.examples.sources import Sources
from stream_app.training.loop import mixed_precision
from stream_app.training.recipes import Run, Settings
from stream_app.training.teacher.export import write_encoder
from stream_app.training.teacher.fitting import Stage, learn
from stream_app.training.teacher.reading import as_read
from stream_app.training.teacher.report import report
from stream_app.training.teacher.teacher import Teacher

# Beside the probabilities. Logits and states say most where a probability is all but zero.
_LOGIT_WEIGHT = 0.3
_STATE_WEIGHT = 3


class Distilling(Stage, frozen=True):
    passes: PositiveInt
    context: Share


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    layers: PositiveInt
    window: PositiveInt
    mix: Mix
    distilling: Distilling


def train(recipe: Recipe, run: Run) -> None:
    data, start = run.corpora(), load_bundle(run.model)
    teacher, stage, device = Teacher.of(start), recipe.distilling, torch.device(run.device)
    run.say("reading the corpora")
    sources = Sources(data)
    mixture = Mixture(recipe.mix, sources, recipe.window, recipe.seed)

    def prepare(examples: list[Example], rng: random.Random) -> Tokens:
        read = as_read(examples, stage.context, rng)
        return Tokens.of(read, teacher.tokenizer, teacher.encoder.shape.places)

    tokens = Tokens.joined(mixture.passes(stage.passes, prepare, run.threads))
    pupil = teacher._replace(encoder=_thinned(teacher.encoder, recipe.layers))
    teacher.encoder.to(device)

    def loss(batch: list[int]) -> Tensor:
        return _difference(pupil.encoder, teacher.encoder, tokens.padded(batch, device))

    learn("distilling", pupil.encoder, loss, tokens, stage, recipe.seed, run)
    training = {"method": "distil", "from": start.manifest.training, "recipe": recipe.model_dump()}
    run.say(f"wrote {write_encoder(pupil, run.out, training).version} to {run.out}")
    report(pupil, sources, lambda example: example, run)


def _thinned(teacher: Encoder, layers: int) -> Encoder:
    """A copy with evenly spaced layers."""
    kept = np.unique(np.linspace(0, len(teacher.layers) - 1, layers).round().astype(int))
    pupil = deepcopy(teacher)
    pupil.layers = torch.nn.ModuleList(pupil.layers[int(at)] for at in kept)
    pupil.shape = teacher.shape.model_copy(update={"layers": len(kept)})
    # Its lines are too many to learn by heart, so dropout would only blur what it copies.
    for layer in pupil.layers:
        layer.dropout = torch.nn.Identity()
    return pupil


def _difference(pupil: Encoder, teacher: Encoder, tokens: Tensor) -> Tensor:
    def read(encoder: Encoder) -> tuple[Tensor, Tensor]:
        with mixed_precision(tokens.device):
            states = encoder.states(tokens).float()
        return states, encoder.heads(pooled(states, tokens))

    with torch.no_grad():
        wanted_states, wanted = read(teacher)
    states, logits = read(pupil)
    present = tokens != PADDING
    distance = ((states - wanted_states).square().mean(2) * present).sum() / present.sum()
    errors = functional.binary_cross_entropy_with_logits(logits, wanted.sigmoid(), reduction="sum")
    gaps = functional.mse_loss(logits, wanted)
    return errors / len(tokens) + _LOGIT_WEIGHT * gaps + _STATE_WEIGHT * distance
