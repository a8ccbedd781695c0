"""Train one proactive model, and write its bundle."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import regex

from stream_app.inference.bundle import load_bundle, write_bundle
from stream_app.inference.proactive.encoding import Scope, Separator
from stream_app.inference.proactive.scorer import ProactiveSettings
from stream_app.training.experiments.tables import publish
from stream_app.training.proactive.decision import measure
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.export import export
from stream_app.training.proactive.finetuning import Finetuner
from stream_app.training.proactive.matches import labelled_matches, split, unlabelled_matches
from stream_app.training.proactive.pretraining import pretrain
from stream_app.training.proactive.settings import Method
from stream_app.training.recipes import Run

_SCRIPTS = "Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Thai Devanagari"
_LEARNED_SHARE = 0.02


class Recipe(Method, frozen=True):
    name: str = "proactive"
    scope: Scope = "own"
    separator: Separator = "sender"


def train(recipe: Recipe, run: Run) -> None:
    tagger = load_bundle(run.model).files("tagger.")
    lines = split(labelled_matches(recipe.finetuning.corpus, run), recipe.folds, recipe.seed)
    chat = unlabelled_matches(recipe.pretraining.corpus, run) if recipe.pretraining.epochs else []
    encoder = Encoder(recipe.encoder, recipe.layout(recipe.scope, recipe.separator))
    with tempfile.TemporaryDirectory(dir=run.work) as scratch:
        # An encoder that cannot be served should fail now, not after hours of training.
        export(encoder.classifier(recipe.seed), encoder, Path(scratch))
    pretrained = pretrain(encoder, chat, recipe.pretraining, run) if chat else None
    finetuner = Finetuner(encoder, pretrained, lines, recipe.finetuning, recipe.seed, run)
    classifier, calibration, probabilities = finetuner.finetune("Fine-tuning")
    threshold = recipe.costs.threshold
    figures = measure(probabilities, [example.toxic for example in lines.test], threshold)
    with tempfile.TemporaryDirectory(dir=run.work) as scratch:
        export(classifier, encoder, Path(scratch))
        write_bundle(
            run.out,
            {file.name: file for file in Path(scratch).iterdir()} | tagger,
            name=recipe.name,
            family="proactive",
            categories=[],
            thresholds={"toxicity": threshold},
            scripts=_learned_scripts([example.utterance.event.text for example in lines.train]),
            settings=ProactiveSettings(
                layout=encoder.layout, pad_id=encoder.pad_id, calibration=calibration
            ).model_dump(),
            training={"recipe": recipe.model_dump(), "test": figures},
        )
    toxic = sum(example.toxic for example in lines.test)
    title = f"{len(lines.test):,} test lines, {toxic:,} toxic, threshold {threshold:.2f}"
    row = [title, *(f"{figure:.2f}" for figure in figures.values())]
    publish(run.work / "test.md", ["", *figures], [row])
    run.say(f"Wrote {run.out}. Use it with --model {run.out}.")


def _learned_scripts(texts: Sequence[str]) -> list[str]:
    letters = {name: regex.compile(rf"\p{{Script={name}}}") for name in _SCRIPTS.split()}
    return [
        name
        for name, letter in letters.items()
        if sum(bool(letter.search(text)) for text in texts) >= _LEARNED_SHARE * len(texts)
    ]
