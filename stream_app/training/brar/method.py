"""Train a tagger, and add it to a bundle."""

import io

import numpy as np

from stream_app.inference.brar.tagger import TAGGER_FILE, load_tagger
from stream_app.inference.bundle import extend_bundle, load_bundle
from stream_app.training.brar.fitting import fit
from stream_app.training.brar.lines import f1_scores, read_lexicon, tagged_lines, without_o
from stream_app.training.brar.settings import Method, Parts
from stream_app.training.experiments.tables import publish
from stream_app.training.recipes import Run


class Recipe(Method, frozen=True):
    parts: Parts = Parts()


def train(recipe: Recipe, run: Run) -> None:
    start = load_bundle(run.model)
    lines, dev = tagged_lines(run)
    lexicon = read_lexicon(recipe.lexicon, run)
    sentences = [words for line in lines if (words := line.words())]
    file = io.BytesIO()
    weights = fit("Tagger", sentences, lexicon, recipe.parts, recipe, recipe.seed, run)
    np.savez(file, allow_pickle=False, **weights)
    bundle = extend_bundle(start, run.out, {TAGGER_FILE: file.getvalue()})
    found = load_tagger(bundle).tag([line.text for line in dev])
    scores, lenient = (
        f1_scores(dev, found),
        f1_scores(*zip(*map(without_o, dev, found), strict=True)),
    )
    rows = [
        [name, *(f"{measured.get(tag, 0):.3f}" for tag in scores)]
        for name, measured in ((f"F1 on {len(dev):,} dev lines", scores), ("without O", lenient))
    ]
    publish(run.work / "tagger.md", ["", *scores], rows)
    run.say(f"Wrote {run.out}. Use it with --model {run.out} --tags.")
