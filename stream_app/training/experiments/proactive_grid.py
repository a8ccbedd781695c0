"""The paper's table: every separator and context scope, beside TF-IDF."""

from collections import defaultdict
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


class _Outcome(NamedTuple):
    # Of the epoch with the best dev AUC.
    dev_auc: float
    probabilities: Floats
    # A row for each epoch.
    margins: Floats


def train(recipe: Recipe, run: Run) -> None:
    matches = labelled_matches(recipe.finetuning.corpus, run)
    seeds = range(recipe.seed, recipe.seed + recipe.runs)
    splits = [split(matches, recipe.folds, seed) for seed in seeds]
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

    rates = recipe.learning_rates or (recipe.finetuning.learning_rate,)
    settings = [recipe.finetuning.model_copy(update={"learning_rate": rate}) for rate in rates]
    results: dict[str, list[dict[str, float]]] = {}
    # For each run, learning rate and epoch, the balanced accuracy and AUC on the test lines.
    epochs: dict[str, list[list[Floats]]] = defaultdict(list)
    # Of the test lines of all runs.
    flagged: dict[str, list[bool]] = defaultdict(list)
    for seed, lines in zip(seeds, splits, strict=True):
        found, toxic = {}, [example.toxic for example in lines.test]
        for cell, encoder in encoders.items():
            start = pretrained.get(cell.separator) if cell.pretrained else None
            finetuners = [Finetuner(encoder, start, lines, each, seed, run) for each in settings]
            outcomes = [_outcome(each, f"Seed {seed}, {cell}") for each in finetuners]
            found[str(cell)] = max(outcomes, key=lambda each: each.dev_auc).probabilities
            epochs[str(cell)].append([_each_epoch(each.margins, toxic) for each in outcomes])
        found["TF-IDF, no context"] = _tfidf(lines)
        for name, probabilities in found.items():
            figures = measure(probabilities, toxic, recipe.costs.threshold)
            results.setdefault(name, []).append(figures)
            flagged[name] += (probabilities >= recipe.costs.threshold).tolist()
    (run.work / "grid.json").write_bytes(orjson.dumps(results, option=orjson.OPT_INDENT_2))

    first = next(iter(results.values()))
    published = {str(cell): cell.published for cell in recipe.cells}
    means = {name: np.mean(runs, axis=0) for name, runs in epochs.items()}
    clean = np.array([not example.toxic for lines in splits for example in lines.test])
    # A model that cannot tell which line is judged blames it for the sender's earlier ones.
    after = np.concatenate([after_own_toxic(lines.test) for lines in splits])
    rows = [
        [
            name,
            *(spread([figures[metric] for figures in runs]) for metric in METRICS),
            spread([a["AUC"] - b["AUC"] for a, b in zip(runs, first, strict=True)], "+.2f"),
            *(percent(np.array(flagged[name])[clean & part], 0) for part in (after, ~after)),
            # As the paper reports: the best mean of the runs, over learning rates and epochs.
            _pair(means[name].max(axis=(0, 1))) if name in means else "",
            published.get(name, ""),
        ]
        for name, runs in results.items()
    ]
    header = ["model", *METRICS, "AUC less first row", "false alarms after own toxic line"]
    header += ["other false alarms", "chosen on the test lines", "published"]
    publish(run.work / "grid.md", header, rows)
    print()
    _publish_epochs(run.work / "epochs.md", means, rates)


def _publish_epochs(path: Path, means: dict[str, Floats], rates: tuple[float, ...]) -> None:
    rows = [
        [name, f"{rate:g}", *map(_pair, figures)]
        for name, by_rate in means.items()
        for rate, figures in zip(rates, by_rate, strict=True)
    ]
    numbers = [f"epoch {number}" for number, _ in enumerate(rows[0][2:], 1)]
    publish(path, ["model", "learning rate", *numbers], rows)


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
