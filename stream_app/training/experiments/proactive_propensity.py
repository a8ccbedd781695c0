"""Predicting a line's toxicity from nothing but its sender's propensity in other matches."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from stream_app.contract.errors import UserError
from stream_app.inference.bundle import load_bundle
from stream_app.inference.proactive.scorer import Floats
from stream_app.inference.scorers import load_scorer
from stream_app.training.corpora import conda_rows
from stream_app.training.experiments.tables import publish, spread
from stream_app.training.proactive.decision import METRICS, measure
from stream_app.training.proactive.matches import Example, labelled_matches
from stream_app.training.recipes import Run, Settings

_SCORED_AT_ONCE = 2048


class Recipe(Settings, frozen=True):
    seed: int = 0
    # By player, so that no player's lines are both fitted and tested.
    folds: int = Field(default=5, ge=2)
    # A row of the table each: the lines whose sender has at least so many in other matches.
    min_other_lines: list[PositiveInt] = Field(default=[1, 10, 20], min_length=1)


def train(recipe: Recipe, run: Run) -> None:
    bundle = load_bundle(run.model)
    scorer = load_scorer(
        bundle, "onnx" if run.device == "cpu" else "torch", run.device, run.threads
    )
    examples, players, matches = _recurring_players(run)
    toxicity: list[float] = []
    for start in range(0, len(examples), _SCORED_AT_ONCE):
        lines = [example.utterance for example in examples[start : start + _SCORED_AT_ONCE]]
        toxicity += [score.toxicity for score in scorer.score(lines)]
        run.say(f"Scored {len(toxicity):,} of {len(examples):,} lines")
    threshold = bundle.manifest.thresholds.get("toxicity", 0.5)
    toxic = [example.toxic for example in examples]
    sources = {"predictions": [value >= threshold for value in toxicity], "labels": toxic}
    rows = []
    for source, flagged in sources.items():
        propensities, others = in_other_matches(players, matches, flagged)
        for least in recipe.min_other_lines:
            kept = others >= least
            senders = np.array(players)[kept]
            folds = _cross_validate(
                propensities[kept], np.array(toxic)[kept].tolist(), senders.tolist(), recipe
            )
            figures = [
                spread([fold[name] for fold in folds]) if folds else "too few" for name in METRICS
            ]
            rows.append([source, str(least), f"{len(set(senders)):,}", f"{kept.sum():,}", *figures])
    header = ["propensity from", "other lines, at least", "players", "lines", *METRICS]
    publish(run.work / "propensity.md", header, rows)


def in_other_matches(
    players: Sequence[str], matches: Sequence[int], flagged: Sequence[bool]
) -> tuple[Floats, Floats]:
    """For each line, its sender's share of flagged lines in other matches, and their number."""
    visits = list(zip(players, matches, strict=True))

    def elsewhere(chosen: Sequence[bool]) -> Floats:
        here = Counter(compress(visits, chosen))
        anywhere = Counter(compress(players, chosen))
        return np.array([anywhere[visit[0]] - here[visit] for visit in visits], np.float64)

    others = elsewhere([True] * len(visits))
    return elsewhere(flagged) / others, others


def _recurring_players(run: Run) -> tuple[list[Example], list[str], list[int]]:
    """The labelled lines of players seen in several matches, with each one's player and match."""
    matches = labelled_matches("conda", run)
    # The corpus's events name a player by match and slot. Only a display name recurs.
    names = {} if run.log else {row["Id"]: row["playerId"] for row in conda_rows(run.corpora())}
    lines = [
        (example, names.get(event.message_id, event.player_id), index)
        for index, match in enumerate(matches)
        for example in match
        for event in [example.utterance.event]
    ]
    played = Counter(player for player, _ in {(player, index) for _, player, index in lines})
    lines = [line for line in lines if line[1] and played[line[1]] > 1]
    if not lines:
        raise UserError("No player has labelled lines in two matches, so none has a propensity.")
    examples, players, indices = zip(*lines, strict=True)
    return list(examples), list(players), list(indices)


def _cross_validate(
    propensities: Floats, toxic: list[bool], players: list[str], recipe: Recipe
) -> list[dict[str, float]]:
    """Each fold's metrics, or none unless every fold has both kinds of line."""
    if min(toxic.count(True), toxic.count(False), len(set(players))) < recipe.folds:
        return []
    inputs, labels = propensities[:, None], np.array(toxic)
    dealer = StratifiedGroupKFold(recipe.folds, shuffle=True, random_state=recipe.seed)
    folds = list(dealer.split(inputs, labels, players))
    if any(len(set(labels[test])) < 2 for _, test in folds):
        return []
    results = []
    for train, test in folds:
        model = LogisticRegression(class_weight="balanced").fit(inputs[train], labels[train])
        probabilities = model.predict_proba(inputs[test])[:, 1]
        results.append(measure(probabilities, labels[test].tolist(), 0.5))
    return results
