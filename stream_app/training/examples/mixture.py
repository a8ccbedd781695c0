"""One pass of training: a sample of every source, with noise."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import Annotated, Self, TypeVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from stream_app.inference.conversation.encoding import Words, words_of
from stream_app.inference.conversation.layout import ABUSE
from stream_app.inference.conversation.own_lines import unfinished
from stream_app.text.lexicon import category_of, is_known
from stream_app.training.examples.example import (
    Example,
    Row,
    categories_of,
    is_harmless,
    like,
    only,
)
from stream_app.training.examples.foreign import FOREIGN
from stream_app.training.examples.grammar import Grammar, Kind
from stream_app.training.examples.guesses import swearing
from stream_app.training.examples.noise import noisy, transliterated
from stream_app.training.examples.sources import CHAT, SOURCES, Sources
from stream_app.training.parallel import in_parallel
from stream_app.training.recipes import Settings

T = TypeVar("T")
Share = Annotated[float, Field(ge=0, le=1)]

# Or a model learns that a whole language is toxic.
_TOXIC_SHARE = 0.4
# Lines this close in a source are mostly in one language.
_NEAR = 300
_HARMLESS = categories_of(only()) | {"profanity": 0}


class Mix(Settings, frozen=True):
    # The most lines that are drawn from each source.
    sources: dict[str, NonNegativeInt]
    # How many times each line of those sources that we labelled is drawn besides.
    labelled: NonNegativeFloat
    grammars: NonNegativeInt
    # One or two words of a harmless line.
    fragments: NonNegativeInt
    # Parts of a sentence that is sent in pieces.
    pieces: NonNegativeInt
    # Longer lines, in bytes, are not drawn.
    longest: NonNegativeInt
    # The shares of lines that get noise, and that are put among harmless ones.
    noisy: Share
    padded: Share
    # Lines that are made of two others and have no label, for each line of a source.
    recombined: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _sources_exist(self) -> Self:
        if unknown := sorted(self.sources.keys() - SOURCES.keys()):
            raise ValueError(f"{unknown[0]} is none of {', '.join(SOURCES)}")
        return self


class Mixture:
    def __init__(self, mix: Mix, sources: Sources, window: int, seed: int) -> None:
        self._mix, self._sources, self._window, self._seed = mix, sources, window, seed
        self._grammar = Grammar()
        self._rows = {
            name: [row for row in sources.taught(name) if len(row.text.encode()) <= mix.longest]
            for name in mix.sources
        }

    def passes(
        self, count: int, prepare: Callable[[list[Example], random.Random], T], threads: int
    ) -> list[T]:
        """What `prepare` makes of each pass. Drawing takes longer than a GPU takes to learn."""

        def prepared(number: int) -> T:
            rng = random.Random(f"{self._seed} {number}")
            return prepare(self.draw(number, rng), rng)

        return in_parallel(prepared, count, threads)

    def draw(self, number: int, rng: random.Random) -> list[Example]:
        """Each pass has its own sample of the sources, and its own noise."""
        mix = self._mix
        drawn = {name: self._examples(name, self._sample(name, number)) for name in mix.sources}
        chat = [each for name in drawn if name in CHAT for each in drawn[name]]
        others = [each for name in drawn if name not in CHAT for each in drawn[name]]
        others += [self._from_grammar(*each, rng) for each in self._grammar.draw(mix.grammars, rng)]
        others = [_from_elsewhere(each) for each in others]
        others += _repeated(self._labelled, mix.labelled, rng)
        harmless = [each.words for each in (*chat, *others) if is_harmless(each.labels)]

        short = [each for each in drawn.get("written", ()) if 0 < len(each.words) < 9]
        pieces = [_piece(each.words, rng) for each in _some(short, mix.pieces, rng)]
        fragments = _some(_fragments(harmless, [*chat, *others]), mix.fragments, rng)
        others += [Example(words, _HARMLESS, 0.5) for words in fragments]
        others = [self._changed(each, harmless, rng) for each in others]
        # A game's own labels hold for its lines as they are, so padded copies teach the rest.
        copies = [each for each in _repeated(chat, mix.padded / 2, rng) if "insult" in each.labels]
        others += [
            self._padded(Example(each.words, categories_of(each.labels)), harmless, rng)
            for each in copies
        ]
        for examples in drawn.values():
            places = _repeated(list(range(len(examples))), mix.recombined, rng)
            others += [_recombined(examples, place, rng) for place in places]
        return [each for each in (*chat, *others, *pieces) if len(each.words) <= self._window]

    @cached_property
    def _labelled(self) -> list[Example]:
        names = [name for name in self._mix.sources if name != "written" and self._mix.labelled]
        rows = {name: self._sources.labelled(self._sources.taught(name)) for name in names}
        return [each for name in names for each in self._examples(name, rows[name])]

    def _examples(self, name: str, rows: list[Row]) -> list[Example]:
        examples = (self._sources.example(name, row) for row in rows)
        return [each for each in examples if 0 < len(each.words) <= self._window]

    def _sample(self, name: str, number: int) -> list[Row]:
        count, rows = self._mix.sources[name], self._rows[name]
        if name not in FOREIGN:
            return self._share(rows, count, number)
        toxic = [row for row in rows if row.labels.get("toxicity")]
        clean = [row for row in rows if not row.labels.get("toxicity")]
        drawn = self._share(toxic, round(count * _TOXIC_SHARE), number)
        return drawn + self._share(clean, count - len(drawn), number)

    def _share(self, rows: list[Row], count: int, number: int) -> list[Row]:
        """Each pass goes on where the last one stopped, so that few lines are drawn twice."""
        count = min(count, len(rows))
        order = np.random.default_rng(self._seed).permutation(len(rows))
        return [rows[at] for at in np.sort(np.roll(order, -number * count)[:count])]

    def _from_grammar(self, kind: Kind, text: str, rng: random.Random) -> Example:
        russian = kind.name.startswith("russian")
        opening, closing = ("{зачин}", "{конец}") if russian else ("{open}", "{close}")
        if rng.random() < 0.2:
            text = f"{self._grammar.fill(opening, rng)} {text}"
        if rng.random() < 0.3:
            text = f"{text} {self._grammar.fill(closing, rng)}"
        elif rng.random() < 0.25:
            text += rng.choice("...!?")
        if russian and rng.random() < 0.15:
            text = transliterated(text, rng)
        words = words_of(text)
        labels = swearing(words) | only(*kind.labels)
        if not kind.labels and labels.get("profanity") != 0:
            # The corpora disagree on whether swearing alone ranks high.
            del labels["toxicity"]
        return Example(words, labels)

    def _changed(self, example: Example, harmless: list[Words], rng: random.Random) -> Example:
        if rng.random() < self._mix.noisy:
            example = example._replace(words=noisy(example.words, rng))
        if rng.random() < self._mix.padded and example.in_context is None:
            return self._padded(example, harmless, rng)
        return example

    def _padded(self, example: Example, harmless: list[Words], rng: random.Random) -> Example:
        """The line among harmless ones, up to a whole window."""
        words = example.words
        length = len(words) + rng.randint(1, 6)
        if rng.random() < 0.3:
            length = rng.randint(1, self._window + 8)
        while harmless and (room := min(length, self._window) - len(words)) > 0:
            filler = rng.choice(harmless)
            if rng.random() < 0.1:
                filler = filler[:3] * self._window
            words = (*filler[:room], *words) if rng.random() < 0.5 else (*words, *filler[:room])
        return example._replace(words=words)


def _some(items: list[T], count: int, rng: random.Random) -> list[T]:
    return rng.sample(items, min(len(items), count))


def _repeated(items: list[T], times: float, rng: random.Random) -> list[T]:
    return items * int(times) + rng.sample(items, round(len(items) * (times % 1)))


def _fragments(harmless: list[Words], examples: list[Example]) -> list[Words]:
    """Many a line is one name or item, and the policy scores words alone to choose its masks."""
    abusive = [each.words for each in examples if any(map(each.labels.get, (*ABUSE, "profanity")))]
    good, bad = (Counter(chain(*map(_parts, lines))) for lines in (harmless, abusive))
    return [
        part
        for part, count in good.items()
        if bad[part] <= count and not any(map(category_of, part))
    ]


def _parts(words: Words) -> Iterator[Words]:
    yield from zip(words)
    yield from (pair for pair in pairwise(words) if min(map(len, pair)) > 3)


def _piece(words: Words, rng: random.Random) -> Example:
    """A few words from before a line's end, or a few letters of one."""
    if len(words) == 1 or rng.random() < 0.2:
        word = max(words, key=len)
        start = rng.choice([0, 0, rng.randrange(len(word))])
        letters = word[start : start + rng.randint(1, 4)]
        # So few letters of a longer word offend nobody, unless they are a word themselves.
        plain = letters.isascii() and len(letters) < min(4, len(word)) and not is_known(letters)
        return Example((letters,), {"piece": 1, **(_HARMLESS if plain else {})})
    end = rng.randrange(1, len(words))
    words = words[rng.choice([0, rng.randrange(end)]) : end]
    return Example(words, {"piece": 1, **(categories_of(only()) if unfinished(words) else {})})


def _recombined(examples: list[Example], place: int, rng: random.Random) -> Example:
    """A line that nobody said. A teacher's opinion of it shows which of its words matter."""
    words = examples[place].words
    other = examples[rng.randrange(max(0, place - _NEAR), min(len(examples), place + _NEAR))].words
    at, there = rng.randrange(len(words)), rng.randrange(len(other))
    changes = (
        words[:at] + words[at + rng.randint(1, 2) :],
        words[at : at + rng.randint(1, 6)],
        (*words[:at], other[there], *words[at + 1 :]),
        words[: at + 1] + other[there:],
    )
    changed = rng.choice(changes) or other
    return Example(noisy(changed, rng) if rng.random() < 0.2 else changed, {}, 0.5)


def _from_elsewhere(example: Example) -> Example:
    """A plain insult or oath could come from any game, so it says nothing of its source."""
    labels = example.labels
    plain = any(labels.get(name) for name in ("insult", "taunt", "profanity"))
    if plain and not labels.get("hate") and "".join(example.words).isascii():
        return example
    return example._replace(labels=labels | like("other"))
