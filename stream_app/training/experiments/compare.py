"""The `compare` method: the model card's tables, from lines that training never saw."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.inference.conversation.layout import SEVERE
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.moderator import Moderator
from stream_app.training.corpora import CORPORA, with_context
from stream_app.training.experiments import peers
from stream_app.training.experiments.harms import publish_harms
from stream_app.training.experiments.held_out import HeldOut
from stream_app.training.experiments.peers import Scores
from stream_app.training.experiments.tables import percent, publish, ranking
from stream_app.training.recipes import Run, Settings

_GAMES = ("conda", "paper_dota", "lol", "gametox")
_EXPLICIT = (("conda", "E"), ("gametox", "1"))
_CYRILLIC = re.compile("[а-яА-Я]")


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    # Hugging Face classifiers, besides TF-IDF.
    peers: list[str]
    # The most lines that are read of each source that is not a labelled game.
    lines: PositiveInt


def train(recipe: Recipe, run: Run) -> None:
    moderator = load_moderator(ModeratorSettings(model=run.model, threads=run.threads))
    _game_tables(recipe, run, moderator)
    HeldOut(moderator, recipe.lines, recipe.seed, run).publish()
    publish_harms(moderator, run)


def _game_tables(recipe: Recipe, run: Run, moderator: Moderator) -> None:
    corpora = {game: CORPORA[game](run.corpora()) for game in _GAMES}
    taught = [line for line in chain(*corpora.values()) if line.toxic is not None and not line.dev]
    dev = [
        (game, utterance, line.toxic, (game, line.label) in _EXPLICIT)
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
            [name, *(ranking(each[of], toxic[of]) for of in sets.values())]
            for name, each in scores.items()
        ),
    ]
    publish(run.work / "ranking.md", ["AUC / average precision", *sets], rows)

    flagged = np.array([verdict.toxic for verdict in verdicts])
    blocked = np.array([verdict.action == "block" for verdict in verdicts])
    severe = np.array([not set(verdict.offences).isdisjoint(SEVERE) for verdict in verdicts])
    explicit = np.array([each[3] for each in dev])
    measures = {
        "precision of `toxic`": lambda of: percent(toxic[of & flagged]),
        "recall of `toxic`": lambda of: percent(flagged[of & toxic]),
        "explicit insults caught": lambda of: percent(flagged[of & explicit]),
        "clean lines called `toxic`": lambda of: percent(flagged[of & ~toxic]),
        "clean lines blocked": lambda of: percent(blocked[of & ~toxic]),
        "clean lines counted as severe": lambda of: percent(severe[of & ~toxic], 2),
        "calibration error": lambda of: _calibration_error(scores[moderator.model][of], toxic[of]),
    }
    rows = [[name, *map(measure, sets.values())] for name, measure in measures.items()]
    publish(run.work / "policy.md", ["default policy", *sets], rows)


def _alone(utterances: Sequence[Utterance]) -> list[Utterance]:
    return [Utterance(utterance.event, ()) for utterance in utterances]


def _toxicity(verdicts: Sequence[Verdict]) -> Scores:
    return np.array([verdict.toxicity for verdict in verdicts])


def _calibration_error(scores: Scores, toxic: Scores) -> str:
    """The mean gap between score and share of toxic lines, in ten bins of equal width."""
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - toxic)
    return f"{np.abs(gaps).sum() / max(1, len(scores)):.3f}"
