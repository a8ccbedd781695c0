"""The corpora of other languages, which are mostly tweets and comments on politics."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from stream_app.training.corpora import is_dev, read_lines, read_rows
from stream_app.training.examples.example import NO_SAFETY, Labels, Row, only

# What is left of a tweet's mentions and links gives its corpus away.
RESIDUE = re.compile(r"(?:\bRT )?@\w+:?|\bURL\b|https?://\S+|<LF>|\|LBR\||\?\?+(?= |$)")

# For each corpus, about the share of its toxic lines that would be insults in a game's chat.
_INSULTING = {
    "ar/osact4": 0.8,
    "ar/mlma": 0.7,
    "de/gahd": 0.0,
    "de/germeval2018": 0.5,
    "es/offendes": 0.8,
    "fil/election_hate": 0.4,
    "fr/mlma": 0.5,
    "hi/trac1": 0.4,
    "id/game_spans": 0.6,
    "ko/beep": 0.5,
    "ko/curse": 0.6,
    "pl/poleval2019": 0.6,
    "pt/told_br": 0.5,
    "th/gaming": 0.8,
    "tr/offenseval": 0.6,
    "zh/cold": 0.0,
}
# No line of these is ever trained on, so they show how the model does on a source that is new.
_HELD_OUT = ("ar/mlma",)
_HARMLESS = "ar de es fr hi id it ja ko nl pl pt th tr uk vi zh"
_HATEFUL = re.compile("attack_group|homophobia|racism|xenophobia")


def corpus(name: str, data: Path) -> Iterator[Row]:
    for row in read_rows(data, f"languages/{name}.csv", "text", "label", "kind"):
        labels = _toxic(name, row["kind"]) if row["label"] == "1" else _not_toxic(name)
        dev = name in _HELD_OUT or is_dev(row["text"], 8)
        yield Row(row["text"], labels, dev, language=name.partition("/")[0])


def harmless(data: Path) -> Iterator[Row]:
    """Subtitles and small talk."""
    labels = {name: 0.0 for name in (*only(), "profanity") if name != "prying"}
    for language in _HARMLESS.split():
        for text in read_lines(data, f"languages/{language}/harmless.txt"):
            yield Row(text, labels, is_dev(text, 10), language=language)


FOREIGN: dict[str, Callable[[Path], Iterator[Row]]] = {
    **{f"languages/{name}": partial(corpus, name) for name in _INSULTING},
    "languages/harmless": harmless,
}


def _toxic(name: str, kind: str) -> Labels:
    labels = NO_SAFETY | {"toxicity": 1, "taunt": 0, "self_harm": 0}
    if name == "de/gahd" or _HATEFUL.search(kind):
        return labels | {"hate": 1 if name == "de/gahd" else 0.8}
    if kind == "obscene":
        return labels | {"profanity": 1}
    if "insult" in kind.lower():
        return labels | {"insult": 0.8}
    return labels | ({"insult": _INSULTING[name]} if _INSULTING[name] else {})


def _not_toxic(name: str) -> Labels:
    if name == "de/gahd":
        return NO_SAFETY | {"hate": 0, "taunt": 0, "self_harm": 0}
    return only()
