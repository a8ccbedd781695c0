"""The paper's table: every separator and context scope, beside TF-IDF."""

import numpy as np
import orjson
from pydantic import Field, PositiveInt
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from stream_app.inference.proactive.encoding import Scope, Separator
from stream_app.inference.proactive.scorer import Floats
from stream_app.training.experiments.tables import publish, spread
from stream_app.training.proactive.decision import METRICS, calibrate, measure
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.finetuning import Finetuner
from stream_app.training.proactive.matches import (
    Split,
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
    # The paper's balanced accuracy and AUC, to show beside ours.
    published: str = ""

    def __str__(self) -> str:
        start = "pretrained" if self.pretrained else "not pretrained"
        return f"{start}, {self.separator}, scope {self.scope}"


class Recipe(Method, frozen=True):
    # Run n has the seed `seed + n`, which also chooses the fold that it tests.
    runs: PositiveInt = 5
    # Each is compared with the first, run by run.
    cells: list[Cell] = Field(min_length=1)


def train(recipe: Recipe, run: Run) -> None:
    matches = labelled_matches(recipe.finetuning.corpus, run)
    seeds = range(recipe.seed, recipe.seed + recipe.runs)
    splits = [split(matches, recipe.folds, seed) for seed in seeds]
    pretraining = recipe.pretraining.epochs and any(cell.pretrained for cell in recipe.cells)
    chat = unlabelled_matches(recipe.pretraining.corpus, run) if pretraining else []
    encoders = {
        cell: Encoder(recipe.encoder, recipe.layout(cell.scope, cell.separator))
        for cell in recipe.cells
    }
    pretrained: dict[Separator, Pretrained] = {}
    for cell, encoder in encoders.items():
        if chat and cell.pretrained and cell.separator not in pretrained:
            pretrained[cell.separator] = pretrain(encoder, chat, recipe.pretraining, run)

    results: dict[str, list[dict[str, float]]] = {}
    for seed, lines in zip(seeds, splits, strict=True):
        found = {}
        for cell, encoder in encoders.items():
            start = pretrained.get(cell.separator) if cell.pretrained else None
            finetuner = Finetuner(encoder, start, lines, recipe.finetuning, seed, run)
            found[str(cell)] = _probabilities(finetuner, f"Seed {seed}, {cell}")
        found["TF-IDF, no context"] = _tfidf(lines)
        toxic = [example.toxic for example in lines.test]
        for name, probabilities in found.items():
            figures = measure(probabilities, toxic, recipe.costs.threshold)
            results.setdefault(name, []).append(figures)
    (run.work / "grid.json").write_bytes(orjson.dumps(results, option=orjson.OPT_INDENT_2))

    first = next(iter(results.values()))
    published = {str(cell): cell.published for cell in recipe.cells}
    rows = [
        [
            name,
            *(spread([figures[metric] for figures in runs]) for metric in METRICS),
            spread([a["AUC"] - b["AUC"] for a, b in zip(runs, first, strict=True)], "+.2f"),
            published.get(name, ""),
        ]
        for name, runs in results.items()
    ]
    publish(run.work / "grid.md", ["model", *METRICS, "AUC less first row", "published"], rows)


def _probabilities(finetuner: Finetuner, title: str) -> Floats:
    """Of a finished run only these are kept, since a grid's weights would fill a disk."""
    kept = finetuner.checkpoint.with_suffix(".npy")
    if not kept.exists():
        partial = kept.with_suffix(".partial.npy")
        np.save(partial, finetuner.finetune(title).test_probabilities)
        partial.replace(kept)
        finetuner.checkpoint.unlink()
    probabilities: Floats = np.load(kept)
    return probabilities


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
