"""The `conversation` method: trains the fast model, and bundles it with its teacher."""

import random
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import torch
from msgspec import structs
from pydantic import NonNegativeInt, PositiveInt, model_validator

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.bundle import MANIFEST, load_bundle
from stream_app.inference.conversation.encoding import SELF, words_of
from stream_app.inference.conversation.layout import ABUSE, GAMES, LANGUAGE_WEIGHTS, Shape
from stream_app.moderation.context import line_of
from stream_app.training.conversation.context_fitting import (
    ContextFitting,
    Judged,
    calibrate_toxicity,
    fit_context,
)
from stream_app.training.conversation.export import export
from stream_app.training.conversation.fitting import LineFitting, fit_lines
from stream_app.training.conversation.model import Model
from stream_app.training.conversation.teaching import Questions, Teaching, vocabulary_of
from stream_app.training.corpora import CORPORA, ChatLine, with_context
from stream_app.training.examples.dictionaries import COVERED, SCRIPTS, common_words
from stream_app.training.examples.example import Example, categories_of, like
from stream_app.training.examples.lessons import Lessons
from stream_app.training.examples.mixture import Mix, Mixture
from stream_app.training.examples.sources import Sources
from stream_app.training.recipes import Run, Settings
from stream_app.training.teacher.export import encoder_files
from stream_app.training.teacher.teacher import Teacher

_GAMES = (*GAMES, "paper_dota")
_OPENING_WORDS = 24
_OTHERS = 12_000


class Recipe(Settings, frozen=True):
    name: str
    seed: NonNegativeInt
    vocabulary: PositiveInt
    # The commonest words of English, which are taught one by one. Other languages have a tenth.
    dictionary_words: NonNegativeInt
    # The most lines of a pass that the teacher reads.
    opinions: PositiveInt
    shape: Shape
    mix: Mix
    lines: LineFitting
    context: ContextFitting

    @model_validator(mode="after")
    def _widths_agree(self) -> Self:
        if self.shape.width % self.shape.attention_heads:
            raise ValueError("shape.width should be a multiple of shape.attention_heads")
        return self


class _Pass(NamedTuple):
    lessons: Lessons
    questions: Questions
    # A few lines of no game, for the context stage.
    others: list[Example]


def train(recipe: Recipe, run: Run) -> None:
    data, start = run.corpora(), load_bundle(run.model)
    teacher = Teacher.of(start)
    # The tagger and the languages are trained apart, and stay in a bundle that is rebuilt.
    kept = load_bundle(run.out if (run.out / MANIFEST).exists() else None)
    run.say("reading the corpora")
    mixture = Mixture(recipe.mix, Sources(data), recipe.shape.window, recipe.seed)
    dictionary = _dictionary(recipe.dictionary_words)
    teaching = Teaching(teacher, start.version, run)

    def prepare(examples: list[Example], rng: random.Random) -> _Pass:
        examples = _with_openings(examples) + rng.sample(dictionary, len(dictionary) // 2)
        others = [e for e in examples if "toxicity" in e.labels and e.labels.get("like_other")]
        some = rng.sample(others, min(len(others), _OTHERS // recipe.lines.passes))
        rng.shuffle(examples)
        return _Pass(Lessons.of(examples), teaching.questions(examples, recipe.opinions), some)

    run.say("drawing the lines")
    passes = mixture.passes(recipe.lines.passes, prepare, run.threads)
    words = vocabulary_of(chain(*(each.lessons.texts for each in passes[:2])), recipe.vocabulary)
    meanings = teaching.meanings(words, recipe.shape.meaning_width)
    opinions = torch.cat([teaching.opinions(each.questions) for each in passes])
    shape = recipe.shape.model_copy(update={"extra_heads": True, "encoder": teacher.encoder.shape})
    rng = random.Random(recipe.seed)
    torch.manual_seed(recipe.seed)
    model = Model(shape, words, meanings, recipe.lines.dropout).to(run.device)
    lessons = Lessons.joined([each.lessons for each in passes])
    fit_lines(model, lessons, opinions, recipe.lines, recipe.seed, run)

    games = {game: CORPORA[game](data) for game in _GAMES}
    chat = _chat(games, rng, dev=False)
    others = [example for each in passes for example in each.others]
    judged = chat + _among(chat, others, rng) + _raw(data, len(chat) // 12, rng)
    fit_context(model, judged, recipe.context, recipe.seed, run)
    calibrate_toxicity(model, _chat(games, rng, dev=True))

    bundle = export(
        model,
        run.out,
        kept.files("tagger.") | kept.files(LANGUAGE_WEIGHTS) | encoder_files(teacher),
        name=recipe.name,
        thresholds={},
        scripts=list(SCRIPTS),
        languages=list(COVERED),
        training={
            "method": "conversation",
            "from": start.manifest.training,
            "recipe": recipe.model_dump(),
        },
    )
    run.say(f"wrote {bundle.version} to {run.out}")


def _dictionary(count: int) -> list[Example]:
    """Words that the teacher labels, so that few are new to the fast model."""
    return [
        Example(words, like("other"), 0.5)
        for language in COVERED
        for word in common_words(language, count if language == "en" else count // 10)
        if 0 < len(words := words_of(word)) < 5
    ]


def _with_openings(examples: list[Example]) -> list[Example]:
    """The fast model reads no context. Of a cruel reply it learns the line that was answered."""
    taught = []
    for each in examples:
        if each.in_context and each.before and not categories_of(each.labels):
            sender, answered = each.before[-1]
            if not any(map(each.in_context.get, ABUSE)):
                taught.append(Example(each.words, categories_of(each.in_context)))
            elif sender != SELF and answered:
                taught.append(Example(answered[:_OPENING_WORDS], {"opening": 1}, 4))
        elif each.labels.get("hate"):
            taught.append(each)  # Cheering it is hate too, but few such lines are answered.
        else:
            opening = {"opening": float(each.labels.get("self_harm") == 1)}
            taught.append(each._replace(labels=each.labels | opening))
    return taught


def _chat(games: dict[str, list[ChatLine]], rng: random.Random, *, dev: bool) -> list[Judged]:
    judged = []
    for game, lines in games.items():
        expert = game if game in GAMES else "toxicity"
        lines = [line for line in lines if line.dev == dev]
        for utterance, line in with_context(lines):
            if game == "gametox" and not dev and rng.random() < 0.3:
                utterance = Utterance(line.event, _strangers(lines, line.event, rng))
            if line.toxic is not None:
                judged.append(Judged(utterance, line.toxic, expert))
    return judged


def _raw(data: Path, count: int, rng: random.Random) -> list[Judged]:
    """Chat as it was sent, which no corpus's own conventions should be applied to."""
    utterances = [utterance for utterance, _ in with_context(CORPORA["dota_unlabelled"](data))]
    drawn = rng.sample(utterances, min(len(utterances), count))
    return [Judged(utterance, None, "toxicity") for utterance in drawn]


def _strangers(lines: list[ChatLine], event: Event, rng: random.Random) -> list[Line]:
    """GameTox has no matches, yet its game's lines must rank as well when they have context."""
    context = [line_of(line.event) for line in rng.choices(lines, k=rng.randint(1, 16))]
    own = rng.choice([0, 0.2, 1])
    return [
        structs.replace(line, player_id=event.player_id) if rng.random() < own else line
        for line in context
    ]


def _among(chat: list[Judged], others: list[Example], rng: random.Random) -> list[Judged]:
    """Lines of the other corpora and written ones, alone or in the midst of a real match."""
    judged = []
    for example in rng.sample(others, min(len(others), len(chat) // 8)):
        event, context = rng.choice(chat).utterance
        event = replace(event, text=" ".join(example.words))
        judged.append(
            Judged(Utterance(event, context), bool(example.labels["toxicity"]), "toxicity", 0.3)
        )
    return judged
