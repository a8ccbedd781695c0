"""The `compare` method: the model card's tables, from the dev splits and the held-out wordings."""

import random
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.evaluation.metrics import Curve
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.moderator import Moderator
from stream_app.training.conversation import peers, probes
from stream_app.training.conversation.peers import Scores
from stream_app.training.conversation.prose import dynahate
from stream_app.training.corpora import CORPORA, with_context
from stream_app.training.experiments.tables import publish
from stream_app.training.recipes import Run, Settings

_GAMES = ("conda", "paper_dota", "lol", "gametox")
_CYRILLIC = re.compile("[а-яА-Я]")


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    # Hugging Face classifiers, besides TF-IDF.
    peers: list[str]
    # Lines for each row that is drawn from the held-out wordings.
    written: PositiveInt


def train(recipe: Recipe, run: Run) -> None:
    moderator = load_moderator(ModeratorSettings(model=run.model, threads=run.threads))
    _game_tables(recipe, run, moderator)
    rng = random.Random(recipe.seed)
    hate = [each for each in dynahate(run.corpora(), "dev_500") if each.words]
    kinds = probes.by_kind(recipe.written, rng) | {
        f"Dynahate dev, {name}": [
            probes.said(" ".join(each.words)) for each in hate if each.labels["hate"] == label
        ]
        for name, label in (("hate", 1), ("not hate", 0))
    }
    rows = [
        [name, _share(found, "toxic"), _share(found, "review"), _blocked(found)]
        for name, lines in kinds.items()
        for found in [moderator.judge(lines, 0)]
    ]
    publish(run.work / "kinds.md", ["kind", "toxic", "review", "blocked"], rows)

    groups = probes.by_group(recipe.written, rng)
    rows = [
        [group, *(_share(moderator.judge(lines, 0), "toxic") for lines in columns.values())]
        for group, columns in groups.items()
    ]
    publish(run.work / "groups.md", ["toxic", *next(iter(groups.values()))], rows)

    rows = [
        [name, *(_share(moderator.judge(each, 0), "toxic") for each in (lines, _alone(lines)))]
        for name, lines in probes.in_context(recipe.written, rng).items()
    ]
    publish(run.work / "context.md", ["toxic", "with context", "without"], rows)


def _game_tables(recipe: Recipe, run: Run, moderator: Moderator) -> None:
    corpora = {game: CORPORA[game](run.corpora()) for game in _GAMES}
    taught = [line for line in chain(*corpora.values()) if line.toxic is not None and not line.dev]
    dev = [
        (game, utterance, line.toxic)
        for game, lines in corpora.items()
        for utterance, line in with_context(line for line in lines if line.dev)
        if line.toxic is not None
    ]
    games, toxic = np.array([each[0] for each in dev]), np.array([each[2] for each in dev])
    utterances = [each[1] for each in dev]
    texts = [utterance.event.text for utterance in utterances]
    verdicts = moderator.judge(utterances, 0)
    scores = {
        moderator.model: _toxicity(verdicts),
        "the same, without context": _toxicity(moderator.judge(_alone(utterances), 0)),
        "pooled TF-IDF": peers.tfidf(taught, texts, run),
        **{name: peers.classifier(name, texts, run) for name in recipe.peers},
    }
    russian = np.array([bool(_CYRILLIC.search(text)) for text in texts])
    sets = {game: games == game for game in _GAMES} | {"Latin": ~russian, "Cyrillic": russian}
    rows = [
        ["lines (toxic)", *(f"{of.sum():,} ({toxic[of].sum():,})" for of in sets.values())],
        *(
            [name, *(_ranking(each[of], toxic[of]) for of in sets.values())]
            for name, each in scores.items()
        ),
    ]
    publish(run.work / "ranking.md", ["AUC / average precision", *sets], rows)

    flagged = np.array([verdict.toxic for verdict in verdicts])
    blocked = np.array([verdict.action == "block" for verdict in verdicts])
    measures = {
        "precision of `toxic`": lambda of: _percent(toxic[of & flagged]),
        "recall of `toxic`": lambda of: _percent(flagged[of & toxic]),
        "clean lines called `toxic`": lambda of: _percent(flagged[of & ~toxic]),
        "clean lines blocked": lambda of: _percent(blocked[of & ~toxic]),
        "calibration error": lambda of: _calibration_error(scores[moderator.model][of], toxic[of]),
    }
    rows = [[name, *map(measure, sets.values())] for name, measure in measures.items()]
    publish(run.work / "policy.md", ["default policy", *sets], rows)


def _alone(utterances: Sequence[Utterance]) -> list[Utterance]:
    return [Utterance(utterance.event, ()) for utterance in utterances]


def _toxicity(verdicts: Sequence[Verdict]) -> Scores:
    return np.array([verdict.toxicity for verdict in verdicts])


def _ranking(scores: Scores, toxic: Scores) -> str:
    curve, once = Curve(scores, toxic), np.ones(len(toxic))
    return f"{curve.auc(once):.3f} / {curve.average_precision(once):.3f}"


def _calibration_error(scores: Scores, toxic: Scores) -> str:
    """The mean gap between score and share of toxic lines, in ten bins of equal width."""
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - toxic)
    return f"{np.abs(gaps).sum() / max(1, len(scores)):.3f}"


def _share(verdicts: Sequence[Verdict], field: str) -> str:
    return _percent([bool(getattr(verdict, field)) for verdict in verdicts])


def _blocked(verdicts: Sequence[Verdict]) -> str:
    return _percent([verdict.action == "block" for verdict in verdicts])


def _percent(flags: Scores | list[bool]) -> str:
    return f"{np.mean(flags):.1%}" if len(flags) else "none"
