"""BRAR with each part switched off in turn, beside a plain word-to-tag table."""

from collections.abc import Sequence
from typing import cast

from pydantic import PositiveInt

from stream_app.contract.verdicts import Tag, TagName
from stream_app.inference.brar.tagger import Tagger
from stream_app.inference.brar.words import TAGS, tagged_words
from stream_app.training.brar.fitting import fit
from stream_app.training.brar.lines import f1_scores, read_lexicon, tagged_lines
from stream_app.training.brar.settings import Method, Parts
from stream_app.training.brar.vocabulary import Vocabulary
from stream_app.training.experiments.tables import publish, spread
from stream_app.training.recipes import Run


class Recipe(Method, frozen=True):
    # Run n has the seed `seed + n`.
    runs: PositiveInt = 3


def train(recipe: Recipe, run: Run) -> None:
    lines, dev = tagged_lines(run)
    lexicon = read_lexicon(recipe.lexicon, run)
    sentences = [words for line in lines if (words := line.words())]
    texts = [line.text for line in dev]
    # With the lexicon, label forcing alone is almost always right, and no other part would show.
    variants = {"BRAR": Parts()} | {
        f"BRAR less {part}": Parts(**{part: False}) for part in Parts.model_fields
    }
    plans = [(name, parts, lexicon[:0]) for name, parts in variants.items()]
    tables = {"word-to-tag table": Vocabulary(sentences, [])}
    if lexicon:
        plans.append(("BRAR with the lexicon", Parts(), lexicon))
        tables["word-to-tag table with the lexicon"] = Vocabulary(sentences, lexicon)

    results = {name: [f1_scores(dev, _look_up(table, texts))] for name, table in tables.items()}
    for seed in range(recipe.seed, recipe.seed + recipe.runs):
        for name, parts, known in plans:
            weights = fit(f"Seed {seed}, {name}", sentences, known, parts, recipe, seed, run)
            results.setdefault(name, []).append(f1_scores(dev, Tagger(weights).tag(texts)))
    tags = list(results["BRAR"][0])
    rows = [
        [name, *(spread([scores[tag] for scores in runs], ".3f") for tag in tags)]
        for name, runs in results.items()
    ]
    publish(run.work / "ablation.md", ["model", *tags], rows)


def _look_up(vocabulary: Vocabulary, texts: Sequence[str]) -> list[list[Tag]]:
    """Each word's commonest tag."""
    table = dict(zip(vocabulary.rows, vocabulary.counts.argmax(1).tolist(), strict=True))
    return [
        [
            Tag(word.start, word.end, cast(TagName, TAGS[tag]))
            for word in tagged_words(text)
            if (tag := table.get(word.text))
        ]
        for text in texts
    ]
