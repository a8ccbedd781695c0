"""The lines that the line network learns from: game chat, other corpora and written examples."""

import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt

from stream_app.domain.errors import UserError
from stream_app.inference.conversation.encoding import Words, words_of
from stream_app.inference.conversation.layout import ASSESSED, GAMES
from stream_app.training.conversation.examples import Example, game_example, labelled, only
from stream_app.training.conversation.grammar import WRITTEN, Grammar, Kind
from stream_app.training.conversation.noise import misspelt, transliterated
from stream_app.training.conversation.prose import PROSE
from stream_app.training.corpora import CORPORA, ChatLine
from stream_app.training.recipes import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Mix(Settings, frozen=True):
    """What one pass holds, besides every labelled game line."""

    # The weight of each game corpus's lines.
    games: dict[str, float]
    # How many lines are drawn from each other corpus.
    prose: dict[str, NonNegativeInt]
    written: NonNegativeInt
    # The shares of lines that get a slip, and that are put among harmless ones.
    misspelt: Share
    padded: Share


class Mixture:
    def __init__(self, mix: Mix, data: Path, window: int) -> None:
        if unknown := sorted(set(mix.games) - set(GAMES)) + sorted(set(mix.prose) - set(PROSE)):
            raise UserError(f"mix: {unknown[0]} is none of {', '.join([*GAMES, *PROSE])}")
        self._mix, self._window = mix, window
        self.games = {game: CORPORA[game](data) for game in mix.games}
        self._grammar = Grammar(WRITTEN, dev=False)
        self._prose = {
            name: [each for each in PROSE[name](data) if 0 < len(each.words) <= window]
            for name, count in mix.prose.items()
            if count
        }
        # CONDA joins a player's lines with a mark that other chat lacks: learn both forms.
        self._chat = [
            [
                game_example(game, line, text)._replace(weight=mix.games[game])
                for text in dict.fromkeys([line.event.text, line.event.text.replace("[SEPA]", "")])
            ]
            for game, lines in self.games.items()
            for line in lines
            if line.toxic is not None and not line.dev
        ]
        self._runs = [words for lines in self.games.values() for words in _clean_runs(lines)]
        chat = [forms[-1] for forms in self._chat]
        self._fillers = [
            [each.words for each in examples if _is_harmless(each)]
            for examples in (chat, self._prose.get("toxic_spans", chat))
        ]

    def words(self) -> Iterator[Words]:
        """Every line that a pass may draw from a corpus, for the vocabulary."""
        yield from (forms[-1].words for forms in self._chat)
        for name, examples in self._prose.items():
            # Templates and word lists repeat their words far beyond any chat.
            yield from (each.words for each in examples[: 4 * self._mix.prose[name]])
        rng = random.Random(0)
        yield from (words_of(text) for _, text in self._grammar.draw(self._mix.written, rng))

    def draw(self, rng: random.Random) -> list[Example]:
        """One pass. Each has its own sample of the other corpora, and its own noise."""
        mix = self._mix
        chat = [rng.choice(forms) for forms in self._chat]
        others = [self._written(*drawn, rng) for drawn in self._grammar.draw(mix.written, rng)]
        for name, examples in self._prose.items():
            others += rng.sample(examples, min(len(examples), mix.prose[name]))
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
        return [
            each._replace(words=each.words[: self._window] or ("",)) for each in (*chat, *others)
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
            example = game_example(GAMES[0], second, f"{first.event.text} {second.event.text}")
            if _is_harmless(example):
                yield example.words
