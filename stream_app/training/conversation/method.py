"""The `conversation` method: trains the default model from the public corpora."""

import random
from dataclasses import replace
from itertools import chain
from typing import Self

import torch
from pydantic import NonNegativeInt, PositiveInt, model_validator

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.bundle import MANIFEST, load_bundle
from stream_app.inference.conversation.encoding import words_of
from stream_app.inference.conversation.layout import GAMES, Shape
from stream_app.moderation.context import line_of
from stream_app.training.conversation.context_fitting import (
    ContextFitting,
    Judged,
    calibrate_toxicity,
    fit_context,
)
from stream_app.training.conversation.examples import Example, game_example, labelled, only
from stream_app.training.conversation.export import export
from stream_app.training.conversation.fitting import LineFitting, calibrate_categories, fit_lines
from stream_app.training.conversation.grammar import WRITTEN, Grammar
from stream_app.training.conversation.meanings import Encoder, meanings_of, vocabulary_of
from stream_app.training.conversation.mixture import Mix, Mixture
from stream_app.training.conversation.model import Model
from stream_app.training.corpora import ChatLine, with_context
from stream_app.training.recipes import Run, Settings


class Recipe(Settings, frozen=True):
    name: str
    seed: NonNegativeInt
    vocabulary: PositiveInt
    encoders: list[Encoder]
    shape: Shape
    mix: Mix
    lines: LineFitting
    context: ContextFitting

    @model_validator(mode="after")
    def _widths_agree(self) -> Self:
        if sum(encoder.width for encoder in self.encoders) != self.shape.meaning_width:
            raise ValueError("the encoders' widths should add up to shape.meaning_width")
        if self.shape.width % self.shape.attention_heads:
            raise ValueError("shape.width should be a multiple of shape.attention_heads")
        return self


def train(recipe: Recipe, run: Run) -> None:
    data = run.corpora()
    # The tagger is trained apart, and stays in a bundle that is rebuilt.
    tagger = load_bundle(run.out).files("tagger.") if (run.out / MANIFEST).exists() else {}
    run.say("reading the corpora")
    mixture = Mixture(recipe.mix, data, recipe.shape.window)
    words = vocabulary_of(mixture.words(), recipe.vocabulary)
    meanings = meanings_of(words, recipe.encoders, run)

    rng = random.Random(recipe.seed)
    torch.manual_seed(recipe.seed)
    model = Model(recipe.shape, words, meanings, recipe.lines.dropout).to(run.device)
    run.say("drawing the examples")
    passes = [mixture.draw(rng) for _ in range(recipe.lines.passes)]
    fit_lines(model, list(chain(*passes)), recipe.lines, recipe.seed, run)
    calibrate_categories(model, _held_out(mixture, recipe.mix.written // 20, rng))

    chat = _chat(mixture, recipe.mix, rng, dev=False)
    fit_context(
        model,
        chat + _among(chat, passes[0], rng) + _raw(mixture, recipe.mix, rng),
        recipe.context,
        recipe.seed,
        run,
    )
    calibrate_toxicity(model, _chat(mixture, recipe.mix, rng, dev=True))

    bundle = export(
        model,
        run.out,
        tagger,
        name=recipe.name,
        thresholds={},
        scripts=["Latin", "Cyrillic"],
        training={"method": "conversation", "recipe": recipe.model_dump()},
    )
    run.say(f"wrote {bundle.version} to {run.out}")


def _held_out(mixture: Mixture, written: int, rng: random.Random) -> list[Example]:
    drawn = Grammar(WRITTEN, dev=True).draw(written, rng)
    return [labelled(words_of(text), only(*kind.labels)) for kind, text in drawn] + [
        game_example(game, line)
        for game, lines in mixture.games.items()
        for line in lines
        if line.dev and line.toxic is not None
    ]


def _chat(mixture: Mixture, mix: Mix, rng: random.Random, *, dev: bool) -> list[Judged]:
    judged = []
    for game, lines in mixture.games.items():
        if game == "dota_fesalbon":
            continue  # Its lines were picked for their swearing, so their rate is no guide.
        expert = game if game in GAMES else "toxicity"
        lines = [line for line in lines if line.dev == dev]
        for utterance, line in with_context(lines):
            if game == "gametox" and not dev and rng.random() < 0.3:
                utterance = Utterance(line.event, _strangers(lines, line.event, rng))
            if line.toxic is not None:
                judged.append(Judged(utterance, line.toxic, expert, mix.games[game]))
    return judged


def _raw(mixture: Mixture, mix: Mix, rng: random.Random) -> list[Judged]:
    """Chat as it was sent, which no corpus's own conventions should be applied to."""
    utterances = [utterance for utterance, _ in with_context(mixture.unlabelled)]
    drawn = rng.sample(utterances, min(len(utterances), mix.unlabelled // 2))
    return [Judged(utterance, None, "toxicity") for utterance in drawn]


def _strangers(lines: list[ChatLine], event: Event, rng: random.Random) -> list[Line]:
    """GameTox has no matches, yet its game's lines must rank as well when they have context."""
    context = [line_of(line.event) for line in rng.choices(lines, k=rng.randint(1, 16))]
    own = rng.choice([0, 0.2, 1])
    return [
        line._replace(player_id=event.player_id) if rng.random() < own else line for line in context
    ]


def _among(chat: list[Judged], examples: list[Example], rng: random.Random) -> list[Judged]:
    """Lines of the other corpora and written ones, alone or in the midst of a real match."""
    others = [
        each for each in examples if "toxicity" in each.labels and each.labels.get("like_other")
    ]
    judged = []
    for example in rng.sample(others, min(len(others), len(chat) // 8)):
        event, context = rng.choice(chat).utterance
        event = replace(event, text=" ".join(example.words))
        judged.append(
            Judged(Utterance(event, context), bool(example.labels["toxicity"]), "toxicity", 0.3)
        )
    return judged
