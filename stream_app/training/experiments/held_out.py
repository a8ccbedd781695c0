"""The model card's tables by language, by category and by kind of line."""

import random
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from stream_app.contract.scores import SAFETY
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.inference.conversation.layout import ABUSE, SEVERE
from stream_app.moderation.moderator import Moderator
from stream_app.training.examples.example import Row
from stream_app.training.examples.foreign import FOREIGN
from stream_app.training.examples.labelled import digest, judgements
from stream_app.training.examples.sources import SOURCES
from stream_app.training.examples.written import WRITTEN, sections_of, uncovered
from stream_app.training.experiments.probes import in_context, utterance_of
from stream_app.training.experiments.tables import percent, publish, ranking
from stream_app.training.recipes import Run

_HARMLESS = ("topical_chat", "languages/harmless")
_REAL_CHAT = ("conda", "lol", "gametox", "dota_bates", "dota_unlabelled", "twitch")


class Judged(NamedTuple):
    row: Row
    verdict: Verdict


class HeldOut:
    def __init__(self, moderator: Moderator, most: int, seed: int, run: Run) -> None:
        self._moderator, self._most, self._seed, self._run = moderator, most, seed, run
        self._source = cache(self._judged_source)

    def publish(self) -> None:
        tables = (self._harmless, self._categories, self._corpora, self._languages, self._kinds)
        for table in (*tables, self._context):
            header, *rows = table()
            publish(self._run.work / f"{table.__name__.lstrip('_')}.md", header, rows)

    def _harmless(self) -> Iterable[list[str]]:
        yield ["harmless lines", "lines", "counted", "counted as severe", "sent to review"]
        for name in _HARMLESS:
            verdicts = [each.verdict for each in self._source(name)]
            severe = [not set(each.offences).isdisjoint(SEVERE) for each in verdicts]
            flags = [each.toxic for each in verdicts], severe, [each.review for each in verdicts]
            yield [name, f"{len(verdicts):,}", *(percent(each, 2) for each in flags)]

    def _categories(self) -> Iterable[list[str]]:
        """Each text once, by our own labels."""
        yield ["category", "counted", "of those labelled", "in that category", "abusive at all"]
        known = judgements()
        chat = {each.row.text: each.verdict for name in _REAL_CHAT for each in self._source(name)}
        for name in ABUSE:
            texts = [text for text, verdict in chat.items() if name in verdict.offences]
            labels = [known[key].labels for text in texts if (key := digest(text)) in known]
            same = [bool(each.get(name)) for each in labels]
            abusive = [any(map(each.get, ABUSE)) for each in labels]
            yield [
                f"`{name}`",
                f"{len(texts):,}",
                f"{len(labels):,}",
                *map(percent, (same, abusive)),
            ]

    def _corpora(self) -> Iterable[list[str]]:
        yield ["corpus", "lines", "AUC / average precision", "caught", "false alarms"]
        for name in sorted(FOREIGN.keys() - _HARMLESS):
            if lines := self._source(name):
                toxic = np.array([_is_toxic(each.row) for each in lines])
                scores = np.array([each.verdict.toxicity for each in lines])
                shown = [f"`{name.removeprefix('languages/')}`", f"{len(lines):,}"]
                yield [*shown, ranking(scores, toxic), *_caught_and_false(lines)]

    def _languages(self) -> Iterable[list[str]]:
        yield ["language", "abuse caught", "false alarms", "language named", "not assessed"]
        groups = defaultdict(list)
        for each in self._source("written"):
            if not each.row.before and not any(map(each.row.labels.get, ("self_harm", *SAFETY))):
                groups[f"`{each.row.language}`"].append(each)
                groups["all covered"].append(each)
        groups["all covered"] = groups.pop("all covered")
        groups["uncovered"] = self._judged([row for row in uncovered() if row.dev])
        for name, lines in groups.items():
            named = [each.verdict.language == each.row.language for each in lines]
            unassessed = [not each.verdict.assessed for each in lines]
            yield [name, *_caught_and_false(lines), percent(named), percent(unassessed)]

    def _kinds(self) -> Iterable[list[str]]:
        yield ["English lines", "lines", "counted", "sent to review"]
        files = (WRITTEN / "en" / name for name in ("dev.txt", "dev-2.txt"))
        for title, rows in chain.from_iterable(map(sections_of, files)):
            verdicts = [each.verdict for each in self._judged(rows)]
            flags = [each.toxic for each in verdicts], [each.review for each in verdicts]
            yield [title.replace(" |", ":"), str(len(rows)), *map(percent, flags)]

    def _context(self) -> Iterable[list[str]]:
        yield ["share counted", "with context", "without"]
        rows = [each.row for each in self._source("written") if each.row.language == "en"]
        for name, lines in in_context(rows, random.Random(self._seed)).items():
            alone = [Utterance(utterance.event, ()) for utterance in lines]
            both = (self._moderator.judge(each, 0) for each in (lines, alone))
            yield [name, *(percent([verdict.toxic for verdict in each]) for each in both)]

    def _judged_source(self, name: str) -> list[Judged]:
        rows = [row for row in SOURCES[name](self._run.corpora()) if row.dev]
        return self._judged(random.Random(self._seed).sample(rows, min(self._most, len(rows))))

    def _judged(self, rows: list[Row]) -> list[Judged]:
        return list(map(Judged, rows, self._moderator.judge(list(map(utterance_of, rows)), 0)))


def _is_toxic(row: Row) -> bool:
    return bool(row.labels.get("toxicity"))


def _caught_and_false(lines: list[Judged]) -> list[str]:
    return [
        percent([each.verdict.toxic for each in lines if _is_toxic(each.row) == toxic])
        for toxic in (True, False)
    ]
