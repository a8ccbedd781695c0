"""The lines that the line network learns from: game chat, other corpora and written examples."""

import random
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, NonNegativeInt

from stream_app.contract.errors import UserError
from stream_app.inference.conversation.encoding import Words, words_of
from stream_app.inference.conversation.layout import ASSESSED
from stream_app.inference.conversation.own_lines import unfinished
from stream_app.training.conversation.examples import (
    Example,
    game_example,
    guessed_categories,
    labelled,
    like,
    only,
    unlabelled_example,
)
from stream_app.training.conversation.grammar import WRITTEN, Grammar, Kind
from stream_app.training.conversation.noise import misspelt, transliterated
from stream_app.training.conversation.prose import PROSE
from stream_app.training.corpora import CORPORA, ChatLine, dota_unlabelled
from stream_app.training.recipes import Settings

T = TypeVar("T")
Share = Annotated[float, Field(ge=0, le=1)]


class Mix(Settings, frozen=True):
    """What one pass holds, besides every labelled game line."""

    # The weight of each game corpus's lines.
    games: dict[str, float]
    # How many lines are drawn from each other corpus.
    prose: dict[str, NonNegativeInt]
    written: NonNegativeInt
    unlabelled: NonNegativeInt
    lone_words: NonNegativeInt
    pieces: NonNegativeInt
    # The shares of lines that get a slip, and that are put among harmless ones.
    misspelt: Share
    padded: Share


class Mixture:
    def __init__(self, mix: Mix, data: Path, window: int) -> None:
        if unknown := sorted(set(mix.games) - set(CORPORA)) + sorted(set(mix.prose) - set(PROSE)):
            raise UserError(f"mix: {unknown[0]} is none of {', '.join([*CORPORA, *PROSE])}")
        self._mix, self._window = mix, window
        self.games = {game: CORPORA[game](data) for game in mix.games}
        self._grammar = Grammar(WRITTEN, dev=False)
        self._prose = {
            name: [each for each in PROSE[name](data) if 0 < len(each.words) <= window]
            for name, count in mix.prose.items()
            if count
        }
        self._chat = [
            game_example(game, line)._replace(weight=mix.games[game])
            for game, lines in self.games.items()
            for line in lines
            if line.toxic is not None and not line.dev
        ]
        self.unlabelled = dota_unlabelled(data)
        self._unlabelled = [words_of(line.event.text) for line in self.unlabelled]
        self._runs = [words for lines in self.games.values() for words in _clean_runs(lines)]
        self._fillers = [
            [each.words for each in examples if _is_harmless(each)]
            for examples in (self._chat, self._prose.get("toxic_spans", self._chat))
        ]
        harmless = filter(_is_harmless, chain(self._chat, *self._prose.values()))
        self._harmless_words = sorted({word for each in harmless for word in each.words})

    def words(self) -> Iterator[Words]:
        """Every line that a pass may draw from a corpus, for the vocabulary."""
        yield from (each.words for each in self._chat)
        yield from self._unlabelled
        for name, examples in self._prose.items():
            # Templates and word lists repeat their words far beyond any chat.
            yield from (each.words for each in examples[: 4 * self._mix.prose[name]])
        rng = random.Random(0)
        yield from (words_of(text) for _, text in self._grammar.draw(self._mix.written, rng))

    def draw(self, rng: random.Random) -> list[Example]:
        """One pass. Each has its own sample of the other corpora, and its own noise."""
        mix, chat = self._mix, self._chat
        others = [self._written(*drawn, rng) for drawn in self._grammar.draw(mix.written, rng)]
        pieces = [
            _piece(each.words, rng)
            for each in _some([each for each in others if 0 < len(each.words) < 9], mix.pieces, rng)
        ]
        for name, examples in self._prose.items():
            others += _some(examples, mix.prose[name], rng)
        others = [_from_elsewhere(each) for each in others]
        others += [
            labelled(words, _categories(only()))
            for words in rng.sample(self._runs, len(self._runs) // 4)
        ]
        others = [self._noisy(example, rng) for example in others]
        # A game's own labels hold for its lines as they are, so noisy copies teach the rest.
        copies = rng.sample(chat, round(len(chat) * mix.padded / 2))
        others += [
            self._padded(each._replace(labels=_categories(each.labels)), rng) for each in copies
        ]
        for words in _some(self._unlabelled, mix.unlabelled, rng):
            example = unlabelled_example(words)
            others.append(example._replace(labels=example.labels | like("other") | {"piece": 0}))
        # The policy scores words one by one to choose its masks, and many a line is one name.
        for word in _some(self._harmless_words, mix.lone_words, rng):
            lone = misspelt((word,), rng) if rng.random() < mix.misspelt else (word,)
            others.append(Example(lone, _categories(only()) | {"profanity": 0}, 0.5))
        return [
            each._replace(words=each.words[: self._window] or ("",))
            for each in (*chat, *others, *pieces)
        ]

    def _written(self, kind: Kind, text: str, rng: random.Random) -> Example:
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
        example = labelled(words_of(text), only(*kind.labels))
        if not kind.labels and example.labels.get("profanity") != 0:
            # The corpora disagree on whether swearing alone ranks high.
            del example.labels["toxicity"]
        return example

    def _noisy(self, example: Example, rng: random.Random) -> Example:
        if rng.random() < self._mix.misspelt:
            example = example._replace(words=misspelt(example.words, rng))
        return self._padded(example, rng) if rng.random() < self._mix.padded else example

    def _padded(self, example: Example, rng: random.Random) -> Example:
        """The line among harmless ones, up to a whole window."""
        words, fillers = example.words, rng.choice(self._fillers)
        length = rng.choice([len(words) + rng.randint(1, 6), rng.randint(1, self._window + 8)])
        while fillers and (room := min(length, self._window) - len(words)) > 0:
            filler = rng.choice(fillers)
            if rng.random() < 0.1:
                filler = filler[:3] * self._window
            words = (*filler[-room:], *words) if rng.random() < 0.5 else (*words, *filler[:room])
        return example._replace(words=words)


def _some(items: list[T], count: int, rng: random.Random) -> list[T]:
    return rng.sample(items, min(len(items), count))


def _piece(words: Words, rng: random.Random) -> Example:
    """A few words from before a line's end, or a few letters of one."""
    if len(words) == 1 or rng.random() < 0.2:
        word = max(words, key=len)
        start = rng.choice([0, 0, rng.randrange(len(word))])
        return Example((word[start : start + rng.randint(1, 4)],), {"piece": 1})
    end = rng.randrange(1, len(words))
    words = words[rng.choice([0, rng.randrange(end)]) : end]
    return Example(words, {"piece": 1, **(_categories(only()) if unfinished(words) else {})})


def _from_elsewhere(example: Example) -> Example:
    """A plain insult or oath could come from any game, so it says nothing of its source."""
    labels = example.labels
    if not labels.get("hate") and any(
        labels.get(name) for name in ("insult", "taunt", "profanity")
    ):
        return example
    return example._replace(labels=labels | like("other"))


def _categories(labels: dict[str, float]) -> dict[str, float]:
    return {name: each for name, each in labels.items() if name in ASSESSED}


def _is_harmless(example: Example) -> bool:
    return bool(example.words) and all(
        example.labels.get(name) == 0 for name in (*ASSESSED, "toxicity")
    )


def _clean_runs(lines: list[ChatLine]) -> Iterator[Words]:
    """Two harmless lines of one sender in a row, since the scorer reads them as one too."""
    for first, second in pairwise(lines):
        same_sender = first.event.player_id == second.event.player_id
        if same_sender and first.toxic is False and second.toxic is False and not first.dev:
            words = words_of(f"{first.event.text} {second.event.text}")
            example = labelled(words, guessed_categories(words, toxic=False) | {"toxicity": 0})
            if _is_harmless(example):
                yield example.words
