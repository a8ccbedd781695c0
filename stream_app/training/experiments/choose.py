"""The `choose` method: the real lines that are most worth labelling next.

It writes them with their text to the work folder, since `models/labels` keeps only digests.
"""

import random
from collections import defaultdict
from collections.abc import Iterator

import orjson
from pydantic import NonNegativeInt, PositiveInt

from stream_app.contract.errors import UserError
from stream_app.contract.verdicts import Verdict
from stream_app.inference.conversation.layout import GRAVE
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.training.examples.example import Row
from stream_app.training.examples.labelled import digest, judgements
from stream_app.training.examples.sources import SOURCES
from stream_app.training.experiments.probes import utterance_of
from stream_app.training.recipes import Run, Settings

# The share of the chosen lines that is filled once each kind has been drawn from.
_FILLED = {"severe": 0.35, "doubt": 0.65, "differs": 0.88, "flagged": 0.95, "rest": 1}


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    # Choose among the held-out lines, to measure the model and not to teach it.
    dev: bool
    # In bytes.
    longest: PositiveInt
    # For each source: how many lines the model reads, and how many of them are chosen.
    sources: dict[str, tuple[PositiveInt, PositiveInt]]


def train(recipe: Recipe, run: Run) -> None:
    if unknown := sorted(recipe.sources.keys() - SOURCES.keys()):
        raise UserError(f"sources: {unknown[0]} is none of {', '.join(SOURCES)}")
    judge = load_moderator(ModeratorSettings(model=run.model, threads=run.threads)).judge
    rng, seen = random.Random(recipe.seed), set(judgements())
    with (run.work / "chosen.jsonl").open("wb") as file:
        for name, (read, count) in recipe.sources.items():
            unique = {row.text.lower(): row for row in SOURCES[name](run.corpora())}.values()
            rows = [
                row
                for row in unique
                if row.dev == recipe.dev
                and len(row.text.encode()) <= recipe.longest
                and digest(row.text) not in seen
            ]
            rows = rng.sample(rows, min(read, len(rows)))
            verdicts = judge([utterance_of(row._replace(before=())) for row in rows], 0)
            for kind, row in _chosen(rows, verdicts, count):
                seen.add(digest(row.text))
                line = {
                    "source": name,
                    "line": digest(row.text),
                    "before": digest(row.before[-1][1]) if row.before else "",
                    "chosen": kind,
                    "text": row.text,
                    "context": row.before,
                }
                file.write(orjson.dumps(line) + b"\n")
            run.say(f"{name}: read {len(rows):,} lines")
    run.say(f"wrote {file.name}")


def _chosen(rows: list[Row], verdicts: list[Verdict], count: int) -> Iterator[tuple[str, Row]]:
    pools = defaultdict(list)
    for row, verdict in zip(rows, verdicts, strict=True):
        pools[_kind(row, verdict)].append(row)
    taken = 0
    for kind, filled in _FILLED.items():
        some = pools[kind][: round(count * filled) - taken]
        taken += len(some)
        yield from ((kind, row) for row in some)


def _kind(row: Row, verdict: Verdict) -> str:
    gravest = max(verdict.categories.get(name, 0) for name in (*GRAVE, "scam", "doxxing"))
    if gravest >= 0.4:
        return "severe"
    if gravest >= 0.15 or 0.3 < verdict.categories.get("insult", 0) < 0.75:
        return "doubt"
    if row.labels.get("toxicity", verdict.toxic) != verdict.toxic:
        return "differs"
    return "flagged" if verdict.toxic else "rest"
