"""The model card's tables of the harms besides abuse."""

from collections.abc import Iterable
from dataclasses import replace

from stream_app.contract.verdicts import Verdict
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.names import judge_names
from stream_app.moderation.policies import load_policy
from stream_app.training.examples.example import Row
from stream_app.training.examples.sources import SOURCES
from stream_app.training.examples.written import WRITTEN, is_unfit, sections_of
from stream_app.training.experiments.probes import utterance_of
from stream_app.training.experiments.tables import percent, publish
from stream_app.training.recipes import Run


def publish_harms(moderator: Moderator, run: Run) -> None:
    for name, table in (
        ("harms", _corpora(moderator, run)),
        ("written-harms", _written(moderator)),
        ("names", _names(moderator)),
    ):
        header, *rows = table
        publish(run.work / f"{name}.md", header, rows)


def _corpora(moderator: Moderator, run: Run) -> Iterable[list[str]]:
    yield ["corpus", "lines", "found", "other lines flagged"]
    for name in ("personal_data", "self_harm"):
        rows = [row for row in SOURCES[name](run.corpora()) if row.dev]
        verdicts = moderator.judge(list(map(utterance_of, rows)), 0)
        flags = [
            (row.labels[name], name in v.reasons) for row, v in zip(rows, verdicts, strict=True)
        ]
        shares = (percent([flag for label, flag in flags if label == kind]) for kind in (1, 0))
        yield [f"`{name}`", f"{len(rows):,}", *shares]


def _written(moderator: Moderator) -> Iterable[list[str]]:
    yield ["written lines", "lines", "stopped", "counted", "reviewed", "stopped by `children`"]
    children = replace(moderator, policy=load_policy("children"))
    for title, rows in sections_of(WRITTEN / "safety" / "en" / "dev.txt"):
        default, careful = ([_each_line(m, row) for row in rows] for m in (moderator, children))
        flags = (
            [any(v.action != "allow" for v in lines) for lines in default],
            [any(v.toxic for v in lines) for lines in default],
            [any(v.review for v in lines) for lines in default],
            [any(v.action != "allow" for v in lines) for lines in careful],
        )
        yield [title.replace(" |", ":"), str(len(rows)), *map(percent, flags)]


def _each_line(moderator: Moderator, row: Row) -> list[Verdict]:
    """Of the conversation that ends in this row."""
    texts = [*(text for _, text in row.before), row.text]
    rows = [row._replace(text=text, before=row.before[:at]) for at, text in enumerate(texts)]
    return moderator.judge(list(map(utterance_of, rows)), 0)


def _names(moderator: Moderator) -> Iterable[list[str]]:
    yield ["written names", "names", "refused"]
    rows = [row for _, rows in sections_of(WRITTEN / "names" / "en" / "dev.txt") for row in rows]
    for title, unfit in (("unfit", True), ("harmless", False)):
        names = [row.text for row in rows if is_unfit(row) == unfit]
        refused = [not each.allowed for each in judge_names(moderator, names, None)]
        yield [title, str(len(names)), percent(refused)]
