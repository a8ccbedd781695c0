"""The paper's table: every separator and context scope, beside TF-IDF."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from stream_app.inference.proactive.encoding import Scope, Separator
from stream_app.inference.proactive.scorer import Floats
from stream_app.training.experiments.tables import percent, publish, spread
from stream_app.training.proactive.decision import METRICS, calibrate, measure
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.finetuning import Finetuner
from stream_app.training.proactive.matches import (
    Split,
    after_own_toxic,
    labelled_matches,
    split,
    unlabelled_matches,
)
from stream_app.training.proactive.pretraining import Pretrained, pretrain
from stream_app.training.proactive.settings import Method
from stream_app.training.recipes import Run, Settings


class Cell(Settings, frozen=True):
    pretrained: bool
    separator: Separator
    scope: Scope
    judged_first: bool = False
    # The paper's balanced accuracy and AUC, to show beside ours.
    published: str = ""

    def __str__(self) -> str:
        start = "pretrained" if self.pretrained else "not pretrained"
        return (
            f"{start}, {self.separator}, scope {self.scope}"
            + ", judged line first" * self.judged_first
        )


class Recipe(Method, frozen=True):
    # Run n has the seed `seed + n`, which also chooses the fold that it tests.
    runs: PositiveInt = 5
    # Every run is made at each of these, in place of `finetuning.learning_rate`.
    learning_rates: tuple[PositiveFloat, ...] = ()
    # Each is compared with the first, run by run.
    cells: list[Cell] = Field(min_length=1)

    @property
    def rates(self) -> tuple[float, ...]:
        return self.learning_rates or (self.finetuning.learning_rate,)


class _Outcome(NamedTuple):
    # Of the epoch with the best dev AUC.
    dev_auc: float
    probabilities: Floats
    # A row for each epoch.
    margins: Floats


class _Row(NamedTuple):
    """What one model made of the test lines of each run."""

    name: str
    probabilities: list[Floats]
    # For each learning rate and epoch, the runs' mean balanced accuracy and AUC.
    epochs: Floats | None = None
    published: str = ""


def train(recipe: Recipe, run: Run) -> None:
    matches = labelled_matches(recipe.finetuning.corpus, run)
    seeds = range(recipe.seed, recipe.seed + recipe.runs)
    splits = {seed: split(matches, recipe.folds, seed) for seed in seeds}
    rows = list(_trained(recipe, splits, run))
    rows.append(_Row("TF-IDF, no context", list(map(_tfidf, splits.values()))))
    _publish_grid(run.work, rows, list(splits.values()), recipe.costs.threshold)
    print()
    _publish_epochs(run.work / "epochs.md", rows, recipe.rates)


def _trained(recipe: Recipe, splits: dict[int, Split], run: Run) -> Iterator[_Row]:
    pretraining = recipe.pretraining.epochs and any(cell.pretrained for cell in recipe.cells)
    chat = unlabelled_matches(recipe.pretraining.corpus, run) if pretraining else []
    encoders = {
        cell: Encoder(recipe.encoder, recipe.layout(cell.scope, cell.separator, cell.judged_first))
        for cell in recipe.cells
    }
    pretrained: dict[Separator, Pretrained] = {}
    for cell, encoder in encoders.items():
        if chat and cell.pretrained and cell.separator not in pretrained:
            pretrained[cell.separator] = pretrain(encoder, chat, recipe.pretraining, run)

    settings = [recipe.finetuning.model_copy(update={"learning_rate": r}) for r in recipe.rates]
    for cell, encoder in encoders.items():
        start = pretrained.get(cell.separator) if cell.pretrained else None
        probabilities, epochs = [], []
        for seed, lines in splits.items():
            finetuners = [Finetuner(encoder, start, lines, each, seed, run) for each in settings]
            outcomes = [_outcome(each, f"Seed {seed}, {cell}") for each in finetuners]
            probabilities.append(max(outcomes, key=lambda each: each.dev_auc).probabilities)
            epochs.append([_each_epoch(each.margins, _labels(lines)) for each in outcomes])
        yield _Row(str(cell), probabilities, np.mean(epochs, axis=0), cell.published)


def _publish_grid(folder: Path, rows: list[_Row], splits: list[Split], threshold: float) -> None:
    labels = list(map(_labels, splits))
    results = {
        row.name: list(map(measure, row.probabilities, labels, repeat(threshold))) for row in rows
    }
    (folder / "grid.json").write_bytes(orjson.dumps(results, option=orjson.OPT_INDENT_2))

    clean = ~np.concatenate(labels)
    # A model that cannot tell which line is judged blames it for the sender's earlier ones.
    after = np.concatenate([after_own_toxic(lines.test) for lines in splits])
    first, table = results[rows[0].name], []
    for row in rows:
        runs, flagged = results[row.name], np.concatenate(row.probabilities) >= threshold
        table.append(
            [
                row.name,
                *(spread([figures[metric] for figures in runs]) for metric in METRICS),
                spread([a["AUC"] - b["AUC"] for a, b in zip(runs, first, strict=True)], "+.2f"),
                *(percent(flagged[clean & part], 0) for part in (after, ~after)),
                # As the paper reports: the best mean of the runs, over learning rates and epochs.
                "" if row.epochs is None else _pair(row.epochs.max(axis=(0, 1))),
                row.published,
            ]
        )
    header = ["model", *METRICS, "AUC less first row", "false alarms after own toxic line"]
    header += ["other false alarms", "chosen on the test lines", "published"]
    publish(folder / "grid.md", header, table)


def _publish_epochs(path: Path, rows: list[_Row], rates: tuple[float, ...]) -> None:
    table = [
        [row.name, f"{rate:g}", *map(_pair, figures)]
        for row in rows
        if row.epochs is not None
        for rate, figures in zip(rates, row.epochs, strict=True)
    ]
    numbers = [f"epoch {number}" for number, _ in enumerate(table[0][2:], 1)]
    publish(path, ["model", "learning rate", *numbers], table)


def _labels(lines: Split) -> list[bool]:
    return [example.toxic for example in lines.test]


def _each_epoch(margins: Floats, toxic: list[bool]) -> Floats:
    measured = (measure(epoch, toxic, 0) for epoch in margins)
    return np.array([[figures["balanced accuracy"], figures["AUC"]] for figures in measured])


def _pair(figures: Floats) -> str:
    return " / ".join(f"{figure:.2f}" for figure in figures)


def _outcome(finetuner: Finetuner, title: str) -> _Outcome:
    """Of a finished run only this is kept, since a grid's weights would fill a disk."""
    kept = finetuner.checkpoint.with_suffix(".npz")
    if not kept.exists():
        # A checkpoint lacks the margins of the epochs before it.
        finetuner.checkpoint.unlink(missing_ok=True)
        seen: list[tuple[float, Floats]] = []
        result = finetuner.finetune(title, lambda auc, margins: seen.append((auc, margins)))
        aucs, margins = zip(*seen, strict=True)
        partial = kept.with_suffix(".partial.npz")
        np.savez(partial, max(aucs), result.test_probabilities, np.array(margins))
        partial.replace(kept)
        finetuner.checkpoint.unlink()
    with np.load(kept) as stored:
        return _Outcome(*stored.values())


def _tfidf(lines: Split) -> Floats:
    train, dev, test = ([example.utterance.event.text for example in part] for part in lines)
    features = make_union(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True),
        TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True),
    )
    model = make_pipeline(features, LogisticRegression(class_weight="balanced", max_iter=1000))
    model.fit(train, [example.toxic for example in lines.train])
    calibration = calibrate(model.decision_function(dev), [example.toxic for example in lines.dev])
    return calibration.probabilities(model.decision_function(test))
