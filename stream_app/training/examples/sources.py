"""Every source of lines by its name, and the way from a source's row to an example."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from stream_app.inference.conversation.encoding import Turn, Words, words_of
from stream_app.training.corpora import CORPORA
from stream_app.training.examples import games
from stream_app.training.examples.example import Example, Row
from stream_app.training.examples.foreign import FOREIGN, RESIDUE
from stream_app.training.examples.labelled import digest, judgements
from stream_app.training.examples.prose import PROSE
from stream_app.training.examples.written import names, written, written_hard, written_safety

CHAT: dict[str, Callable[[Path], Iterator[Row]]] = {
    **{name: partial(games.game, name) for name in CORPORA},
    "dota_bates": games.dota_bates,
    "twitch": games.twitch,
    "twitch_moderated": games.twitch_moderated,
}
SOURCES = {
    **CHAT,
    **PROSE,
    **FOREIGN,
    "written": lambda data: written(),
    "written_safety": lambda data: written_safety(),
    "written_hard": lambda data: written_hard(),
    "names": lambda data: names(),
}


class Sources:
    def __init__(self, data: Path) -> None:
        self._judgements = judgements()
        self._excluded = {key for key, each in self._judgements.items() if each.excluded}
        self._data = data
        self.taught = cache(self._taught)
        self.words = cache(_words)

    def _taught(self, name: str) -> list[Row]:
        return [
            row
            for row in SOURCES[name](self._data)
            if not row.dev and digest(row.text) not in self._excluded
        ]

    def held_out(self, name: str) -> list[Example]:
        """With the labels that the source gave, whatever we labelled them."""
        return [
            Example(self.words(row.text, name in FOREIGN), row.labels, 1, self._before(row))
            for row in SOURCES[name](self._data)
            if row.dev
        ]

    def labelled(self, rows: list[Row]) -> list[Row]:
        """One row for each line that we labelled, with the context that its labeller saw."""
        found: dict[str, Row] = {}
        for row in rows:
            judgement = self._judgements.get(digest(row.text))
            if judgement and (row.text not in found or judgement.before == _last_digest(row)):
                found[row.text] = row
        return list(found.values())

    def example(self, name: str, row: Row) -> Example:
        words = self.words(row.text, name in FOREIGN)
        labels = {**(row.guess(words) if row.guess else {}), **row.labels}
        before = self._before(row)
        is_written = name.startswith("written")
        if is_written and before:
            return Example(words, {}, 1, before, labels)
        judgement = self._judgements.get(digest(row.text))
        if not judgement or is_written:
            return Example(words, labels, 1, before)
        # Toxicity stays the corpus's own, since rankings are measured by it.
        ours = labels | judgement.labels | {k: v for k, v in row.labels.items() if k == "toxicity"}
        if not judgement.needs_context:
            return Example(words, ours, 1, before)
        seen = judgement.before == _last_digest(row)
        return Example(words, row.labels, 1, before, ours if seen else None)

    def _before(self, row: Row) -> tuple[Turn, ...]:
        return tuple((sender, self.words(text, False)) for sender, text in row.before)


def _words(text: str, tweet: bool) -> Words:
    return words_of(RESIDUE.sub(" ", text) if tweet else text)


def _last_digest(row: Row) -> str:
    return digest(row.before[-1][1]) if row.before else ""
