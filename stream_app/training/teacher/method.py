"""The `teacher` method: fine-tunes a multilingual encoder, or goes on with the one in `--model`."""

import random

import torch
from pydantic import NonNegativeInt, PositiveInt
from safetensors.torch import save

from stream_app.inference.bundle import load_bundle, write_bundle
from stream_app.inference.conversation.encoding import Words
from stream_app.inference.conversation.layout import ENCODER_TOKENIZER, ENCODER_WEIGHTS
from stream_app.training.examples.dictionaries import COVERED, common_words
from stream_app.training.examples.example import Example
from stream_app.training.examples.mixture import Mix, Mixture
from stream_app.training.examples.sources import Sources
from stream_app.training.recipes import Run, Settings
from stream_app.training.teacher.fitting import Fitting, fit, lessons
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
    # Without it, training goes on with the encoder of `--model`.
    pretrained: Pretrained | None = None
    window: PositiveInt
    mix: Mix
    fitting: Fitting


def train(recipe: Recipe, run: Run) -> None:
    start = load_bundle(run.model)
    run.say("reading the corpora")
    mixture = Mixture(recipe.mix, Sources(run.corpora()), recipe.window)
    rng = random.Random(recipe.seed)
    torch.manual_seed(recipe.seed)
    drawn = [mixture.draw(rng) for _ in range(recipe.fitting.passes)]
    teacher = _new(recipe.pretrained, drawn[0]) if recipe.pretrained else Teacher.of(start)
    passes = [lessons(examples, recipe.fitting.context, rng) for examples in drawn]
    fit(teacher, passes, recipe.fitting, recipe.seed, run)

    encoder = teacher.encoder.cpu()
    bundle = write_bundle(
        run.out,
        {
            ENCODER_WEIGHTS: save(encoder.state_dict()),
            ENCODER_TOKENIZER: teacher.tokenizer.to_str().encode(),
        },
        name="teacher",
        family="teacher",
        categories=[],
        thresholds={},
        scripts=[],
        settings={"encoder": encoder.shape.model_dump()},
        training={
            "method": "teacher",
            "from": None if recipe.pretrained else start.manifest.training,
            "recipe": recipe.model_dump(),
        },
    )
    run.say(f"wrote {bundle.version} to {run.out}")


def _new(model: Pretrained, examples: list[Example]) -> Teacher:
    lines: list[Words] = [each.words for each in examples]
    for language in COVERED:
        words = common_words(language, model.dictionary_words)
        # The commoner a word, the more often it counts.
        for share in (1, 2, 4, 8):
            lines += zip(words[: len(words) // share])
    teacher = Teacher.pretrained(model.name, model.vocabulary, model.layers, lines)
    torch.nn.init.constant_(teacher.encoder.heads.bias, _PRIOR)
    return teacher
