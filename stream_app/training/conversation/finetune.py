"""The `finetune` method: adapts a `conversation` model to a studio's labelled log."""

import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.labelled import Example as LoggedLine
from stream_app.chatlogs.labelled import read_labelled
from stream_app.contract.errors import UserError
from stream_app.evaluation.metrics import Curve
from stream_app.inference.bundle import Bundle, extend_bundle, load_bundle
from stream_app.inference.conversation.encoding import words_of
from stream_app.inference.conversation.layout import (
    ABUSE,
    ASSESSED,
    EXPERTS,
    EXTRA_HEADS,
    FAMILY,
    GRAVE,
)
from stream_app.inference.scorers import load_scorer
from stream_app.training.conversation.context_fitting import (
    ContextFitting,
    Judged,
    calibrate_toxicity,
    fit_context,
)
from stream_app.training.conversation.export import export
from stream_app.training.conversation.fitting import LineFitting, fit_lines
from stream_app.training.conversation.model import Model
from stream_app.training.examples.example import Example
from stream_app.training.examples.grammar import Grammar
from stream_app.training.examples.lessons import Lessons
from stream_app.training.experiments.tables import auc_and_precision, publish
from stream_app.training.logs import refuse_bad_rows
from stream_app.training.recipes import Run, Settings

# Fewer lines of a class than this can neither teach it nor show that it was learned.
_FEWEST = 10


class Recipe(Settings, frozen=True):
    name: str
    seed: NonNegativeInt
    # The share of matches that calibrate the result and measure it.
    held_out: float = Field(gt=0, le=0.5)
    # Written examples for each line of the log. They keep what the log never shows.
    rehearsal: NonNegativeFloat
    # Write the model even if it ranks the held-out lines worse than the starting one.
    keep_worse: bool = False
    lines: LineFitting
    context: ContextFitting


def train(recipe: Recipe, run: Run) -> None:
    if run.log is None:
        raise UserError("This recipe learns from your labelled log. Name it with --log.")
    start = load_bundle(run.model)
    if start.manifest.family != FAMILY:
        raise UserError(
            f"{start.path} is a {start.manifest.family} model, and this recipe adapts "
            f"{FAMILY} models such as the shipped one."
        )
    if run.out.resolve() == start.path.resolve():
        raise UserError(f"--out would overwrite the starting model in {start.path}.")
    log = read_labelled(run.log, run.log_options or LogOptions())
    refuse_bad_rows(run.log, log.bad_rows)
    rng = random.Random(recipe.seed)
    taught, held_out = _split(log.examples, recipe.held_out, rng, run.log)
    run.say(f"learning from {len(taught):,} lines, and holding out {len(held_out):,}")

    torch.manual_seed(recipe.seed)
    model = Model.of(start, recipe.lines.dropout).to(run.device).eval()
    passes = recipe.lines.passes
    rehearsed = _rehearsed(model, round(len(taught) * passes * recipe.rehearsal), rng)
    lessons = Lessons.of(_examples(model, taught) * passes + rehearsed)
    fit_lines(model, lessons, None, recipe.lines, recipe.seed, run)
    fit_context(model, _judged(taught), recipe.context, recipe.seed, run)
    toxicity = calibrate_toxicity(model, _judged(held_out)).cpu().numpy()

    toxic = np.array([line.toxic for line in held_out])
    threshold = _best_threshold(Curve(toxicity, toxic))
    # The encoder has not learned what this studio calls an insult, so it keeps the grave ones.
    kept = (*GRAVE, *EXTRA_HEADS)
    shares = {name: each for name, each in model.shape.encoder_shares.items() if name in kept}
    model.shape = model.shape.model_copy(update={"encoder_shares": shares})
    with tempfile.TemporaryDirectory(dir=run.work) as scratch:
        bundle = export(
            model,
            Path(scratch, "model"),
            start.files(),
            name=recipe.name,
            thresholds={"toxicity": threshold},
            scripts=start.manifest.scripts,
            languages=start.manifest.languages,
            training={"method": "finetune", "from": start.version, "recipe": recipe.model_dump()},
        )
        before, after = (_measured(each, held_out) for each in (start, bundle))
        header = [f"on {len(held_out):,} held-out lines", "AUC", "average precision"]
        rows = [
            [each.version, *(f"{figure:.3f}" for figure in figures)]
            for each, figures in ((start, before), (bundle, after))
        ]
        publish(run.work / "gain.md", header, rows)
        if sum(after) < sum(before) and not recipe.keep_worse:
            raise UserError(
                "The new model ranks the held-out lines worse than the starting one, so it was "
                "not written. Add labels, or write it anyway with --set keep_worse=true."
            )
        extend_bundle(bundle, run.out, {})
    run.say(f"wrote {bundle.version} to {run.out}; a line is toxic from {threshold}")


def _split(
    lines: list[LoggedLine], share: float, rng: random.Random, path: Path
) -> tuple[list[LoggedLine], list[LoggedLine]]:
    """By match, or by time where too few matches hold the labels. Each side has both classes."""
    for toxic, kind in ((True, "toxic"), (False, "clean")):
        if (count := sum(line.toxic == toxic for line in lines)) < _FEWEST:
            raise UserError(
                f"{path} has {count} {kind} lines, and {_FEWEST} are the fewest to use."
            )
    matches = sorted({line.match for line in lines})
    chosen = set(rng.sample(matches, round(len(matches) * share)))
    held = [line for line in lines if line.match in chosen]
    if len(held) > len(lines) / 2 or not _both_sides_mixed(held, lines):
        classes = ([line for line in lines if line.toxic == toxic] for toxic in (True, False))
        held = [line for each in classes for line in each[-max(1, round(len(each) * share)) :]]
    rows = set(map(id, held))
    return [line for line in lines if id(line) not in rows], held


def _both_sides_mixed(held: list[LoggedLine], lines: list[LoggedLine]) -> bool:
    return all(
        0 < sum(line.toxic == toxic for line in held) < sum(line.toxic == toxic for line in lines)
        for toxic in (True, False)
    )


def _examples(model: Model, lines: list[LoggedLine]) -> list[Example]:
    """The log's labels. Of what it does not say, the starting model's opinion stands."""
    texts = [words_of(line.utterance.event.text)[: model.shape.window] or ("",) for line in lines]
    examples = []
    for line, words, opinion in zip(
        lines, texts, model.read(texts).sigmoid().tolist(), strict=True
    ):
        labels = dict(zip(model.shape.heads, opinion, strict=True))
        labels |= dict.fromkeys(EXPERTS, float(line.toxic))
        # A line that only its context makes toxic has no category on its own.
        if line.toxic and not line.context_dependent:
            labels |= {name: 1 for name in line.categories if name in ASSESSED}
        elif not line.toxic:
            labels |= dict.fromkeys(ABUSE, 0)
        examples.append(Example(words, labels))
    return examples


def _rehearsed(model: Model, count: int, rng: random.Random) -> list[Example]:
    drawn = Grammar().draw(count, rng)
    texts = [words_of(text)[: model.shape.window] or ("",) for _, text in drawn]
    opinions = model.read(texts).sigmoid().tolist()
    examples = []
    for (kind, _), words, opinion in zip(drawn, texts, opinions, strict=True):
        labels = dict(zip(model.shape.heads, opinion, strict=True))
        if {"insult", "taunt"}.intersection(kind.labels) or labels["profanity"] > 0.5:
            # Studios differ on these, so the log alone says how toxic they are.
            labels = {head: each for head, each in labels.items() if head not in EXPERTS}
        else:
            labels |= dict.fromkeys(EXPERTS, float(any(name in ABUSE for name in kind.labels)))
        examples.append(Example(words, labels))
    return examples


def _judged(lines: Sequence[LoggedLine]) -> list[Judged]:
    return [Judged(line.utterance, line.toxic) for line in lines]


def _best_threshold(curve: Curve) -> float:
    """The best F0.5, which counts a wrong mute twice as heavily as a miss."""
    precision, recall = curve.precision_and_recall()
    best = int(np.argmax(precision * recall / np.maximum(precision / 4 + recall, 1e-9)))
    return round(float(curve.thresholds[best : best + 2].mean()), 4)


def _measured(bundle: Bundle, lines: list[LoggedLine]) -> tuple[float, float]:
    scores = load_scorer(bundle).score([line.utterance for line in lines])
    toxic = np.array([line.toxic for line in lines])
    return auc_and_precision(np.array([score.toxicity for score in scores]), toxic)
