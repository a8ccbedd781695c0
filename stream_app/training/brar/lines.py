"""Tagged chat, from CONDA or a studio's log, and how a tagger is scored on it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from stream_app.contract.errors import UserError
from stream_app.contract.events import match_key
from stream_app.contract.verdicts import Tag
from stream_app.inference.brar.words import TAGS, tagged_words
from stream_app.training.corpora import is_dev, read_rows
from stream_app.training.logs import whole_log
from stream_app.training.recipes import Run

_CONDA_LEXICON = "conda/lexicon_refined_1209.csv"
_CONDA_TOKEN = re.compile(r"(\S+) \(([TCDSP])\),")
_LOG_TOKEN = re.compile(r"(\S+)/([TCDSPO])", re.IGNORECASE)


class TaggedLine(NamedTuple):
    text: str
    # The words that are not O, in lower case, each with its tag.
    tagged: list[tuple[str, str]]

    def words(self) -> list[tuple[str, str]]:
        """Every word that the tagger reads, with its tag."""
        tags = dict(self.tagged)
        return [
            (
                word.text,
                tags.get(word.text) or tags.get(_typed(self.text, word.start, word.end), "O"),
            )
            for word in tagged_words(self.text)
        ]


def tagged_lines(run: Run) -> tuple[list[TaggedLine], list[TaggedLine]]:
    """The training lines and the dev lines."""
    if run.log:
        return _from_log(run.log, run)
    train, valid = (_from_conda(run.corpora(), part) for part in ("train", "valid"))
    # The service is sent single messages, so those are what it is measured on.
    return train, [line for line in valid if "[SEPA]" not in line.text]


def read_lexicon(setting: bool | Path, run: Run) -> list[tuple[str, str]]:
    """Words and their tags, from a CSV file with a column for each tag."""
    if isinstance(setting, Path):
        rows = read_rows(setting.parent, setting.name)
    elif setting and not run.log:
        rows = read_rows(run.corpora(), _CONDA_LEXICON)
    else:
        return []
    entries = [
        (word.strip().lower(), tag) for row in rows for tag in TAGS if (word := row.get(tag))
    ]
    if not entries:
        raise UserError("lexicon: it has no words in a column T, C, D, S or P.")
    return entries


def f1_scores(lines: Sequence[TaggedLine], found: Sequence[list[Tag]]) -> dict[str, float]:
    """F1 of each tag in use, and their ordinary micro-F1, which counts misses and false alarms."""
    right: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for line, tags in zip(lines, found, strict=True):
        true = Counter(line.tagged)
        given = Counter[tuple[str, str]](
            (_typed(line.text, tag.start, tag.end), tag.tag) for tag in tags
        )
        right.update(tag for _, tag in (true & given).elements())
        named.update(tag for _, tag in (true + given).elements())
    used = {tag for line in lines for _, tag in line.tagged}
    scores = {tag: 2 * right[tag] / named[tag] for tag in TAGS if tag in used}
    return scores | {"micro": 2 * right.total() / (named.total() or 1)}


def without_o(line: TaggedLine, tags: list[Tag]) -> tuple[TaggedLine, list[Tag]]:
    """The paper's measure leaves out every word whose true or predicted tag is O."""
    words = [_typed(line.text, tag.start, tag.end) for tag in tags]
    kept = dict(line.tagged).keys() & words
    true = [(word, tag) for word, tag in line.tagged if word in kept]
    return TaggedLine(line.text, true), list(compress(tags, map(kept.__contains__, words)))


def _typed(text: str, start: int, end: int) -> str:
    return text[start:end].lower()


def _from_conda(data: Path, part: str) -> list[TaggedLine]:
    rows = read_rows(data, f"conda/CONDA_{part}.csv", "utterance", "slotTokens")
    return [
        TaggedLine(
            row["utterance"],
            [(word.lower(), tag) for word, tag in _CONDA_TOKEN.findall(row["slotTokens"])],
        )
        for row in rows
    ]


def _from_log(path: Path, run: Run) -> tuple[list[TaggedLine], list[TaggedLine]]:
    train: list[TaggedLine] = []
    dev: list[TaggedLine] = []
    for row in whole_log(path, run, ("tags",)):
        event, tagged = row.event, []
        for entry in str(row.extras.get("tags") or "").split():
            token = _LOG_TOKEN.fullmatch(entry)
            if not token or token[1].lower() not in event.text.lower():
                raise UserError(
                    f"{path}, row {row.number}: tags should name words of the text, "
                    "each with T, C, D, S or P, such as `noob/T mid/S`."
                )
            if token[2].upper() != "O":
                tagged.append((token[1].lower(), token[2].upper()))
        held_out = is_dev(match_key(event.game, event.match_id), 20)
        (dev if held_out else train).append(TaggedLine(event.text, tagged))
    if not all(any(line.tagged for line in part) for part in (train, dev)):
        raise UserError(
            f"{path} needs a `tags` column, such as `noob/T mid/S`, "
            "filled in enough matches to hold a fifth of them out."
        )
    return train, dev
