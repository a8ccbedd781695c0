"""The `teacher` method: pretrains a multilingual encoder on chat, and fine-tunes it."""

import random
from typing import NamedTuple

import torch
from pydantic import NonNegativeInt, PositiveInt

from stream_app.inference.bundle import load_bundle
from stream_app.inference.conversation.encoding import Words
from stream_app.training.examples.dictionaries import COVERED, common_words
from stream_app.training.examples.example import Example
from stream_app.training.examples.lessons import Lessons, Tokens
from stream_app.training.examples.mixture import Mix, Mixture
from stream_app.training.examples.sources import Sources
from stream_app.training.recipes import Run, Settings
from stream_app.training.teacher.export import write_encoder
from stream_app.training.teacher.fitting import LEARNED, Fitting, Stage, fit
from stream_app.training.teacher.pretraining import pretrain
from stream_app.training.teacher.reading import anonymous, as_read
from stream_app.training.teacher.report import report
from stream_app.training.teacher.teacher import Teacher

# Most lines are clean, and a head that starts by saying so learns sooner.
_PRIOR = -3.0


class Pretrained(Settings, frozen=True):
    # A Hugging Face name or a folder, how many of its layers to keep, and how many of its tokens.
    name: str
    layers: PositiveInt
    vocabulary: PositiveInt
    # Each language's commonest words count towards the tokens that are kept.
    dictionary_words: NonNegativeInt


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    # Where training starts, unless `--model` names an encoder to go on with.
    pretrained: Pretrained
    window: PositiveInt
    # False hides who sent each earlier line, to measure what knowing it gives.
    sender_tokens: bool = True
    mix: Mix
    pretraining: Stage
    fitting: Fitting


class _Pass(NamedTuple):
    # Every line after its earlier ones, for pretraining.
    passages: Tokens
    lessons: Lessons
    tokens: Tokens


def train(recipe: Recipe, run: Run) -> None:
    start = load_bundle(run.model) if run.model else None
    run.say("reading the corpora")
    sources = Sources(run.corpora())
    mixture = Mixture(recipe.mix, sources, recipe.window, recipe.seed)
    torch.manual_seed(recipe.seed)
    teacher = Teacher.of(start) if start else _untaught(recipe, mixture)
    encoder, tokenizer = teacher
    shown = (lambda example: example) if recipe.sender_tokens else anonymous

    def prepare(examples: list[Example], rng: random.Random) -> _Pass:
        examples = list(map(shown, examples))
        read = as_read(examples, recipe.fitting.context, rng)
        read = [each for each in read if not each.labels.keys().isdisjoint(LEARNED)]
        passages = as_read(examples, 1, rng) if recipe.pretraining.passes else []
        return _Pass(
            Tokens.of(passages, tokenizer, encoder.shape.places),
            Lessons.of(read),
            Tokens.of(read, tokenizer, encoder.shape.places),
        )

    run.say("drawing the lines")
    count = max(recipe.pretraining.passes, recipe.fitting.passes)
    passes = mixture.passes(count, prepare, run.threads)
    torch.manual_seed(recipe.seed)
    if passages := [each.passages for each in passes[: recipe.pretraining.passes]]:
        pretrain(encoder, Tokens.joined(passages), recipe.pretraining, recipe.seed, run)
    passes = passes[: recipe.fitting.passes]
    lessons = Lessons.joined([each.lessons for each in passes])
    tokens = Tokens.joined([each.tokens for each in passes])
    fit(encoder, lessons, tokens, recipe.fitting, recipe.seed, run)

    earlier = start.manifest.training if start else None
    training = {"method": "teacher", "from": earlier, "recipe": recipe.model_dump()}
    run.say(f"wrote {write_encoder(teacher, run.out, training).version} to {run.out}")
    report(teacher, sources, shown, run)


def _untaught(recipe: Recipe, mixture: Mixture) -> Teacher:
    """The pretrained model, with the tokens that these lines and the dictionaries need most."""
    model = recipe.pretrained
    lines: list[Words] = [each.words for each in mixture.draw(0, random.Random(recipe.seed))]
    for language in COVERED:
        words = common_words(language, model.dictionary_words)
        # The commoner a word, the more often it counts.
        for share in (1, 2, 4, 8):
            lines += zip(words[: len(words) // share])
    teacher = Teacher.pretrained(model.name, model.vocabulary, model.layers, lines)
    torch.nn.init.constant_(teacher.encoder.heads.bias, _PRIOR)
    return teacher
