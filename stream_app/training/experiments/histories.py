"""What a week of a player's chat says of their next days, on Twitch users with stable numbers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np
from pydantic import PositiveInt
from sklearn.metrics import roc_auc_score

from stream_app.chatlogs.contexts import utterances
from stream_app.contract.events import Event
from stream_app.contract.propensity import DAY_MS, lower_bound
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.moderator import Moderator
from stream_app.policy.ladder import Ladder
from stream_app.training.corpora import read_rows
from stream_app.training.experiments.tables import percent, publish
from stream_app.training.loop import fingerprint
from stream_app.training.recipes import Run, Settings

_JUDGED_AT_ONCE = 2048
_RESAMPLES = 200


class Recipe(Settings, frozen=True):
    policy: str = "default"
    # How long the history is. What follows it is predicted.
    days: PositiveInt = 7
    # A group of rows each: the players with at least so many lines in their history.
    min_lines: tuple[PositiveInt, ...] = (1, 20)
    seed: int = 0


class Said(NamedTuple):
    player_id: str
    sent_at: int
    toxic: bool
    offences: list[str]


class Player(NamedTuple):
    """One who wrote both in the history and after it."""

    history: list[Said]
    later: list[Said]
    sanctioned_later: bool


def train(recipe: Recipe, run: Run) -> None:
    moderator = load_moderator(ModeratorSettings(run.model, recipe.policy))
    columns = ("second", "channel", "user", "sanction", "text")
    rows = read_rows(run.corpora(), "twitch/chat.csv.xz", *columns)
    end = int(rows[0]["second"]) * 1000 + recipe.days * DAY_MS
    sanctioned = {r["user"] for r in rows if r["sanction"] and int(r["second"]) * 1000 >= end}
    lines: defaultdict[str, tuple[list[Said], list[Said]]] = defaultdict(lambda: ([], []))
    for said in _judged([row for row in rows if not row["sanction"]], moderator, run):
        lines[said.player_id][said.sent_at >= end].append(said)
    players = [Player(*parts, name in sanctioned) for name, parts in lines.items() if all(parts)]
    ladder = moderator.policy.ladder(None)
    predictors: dict[str, Callable[[list[Said]], float]] = {
        "lines": len,
        "propensity": lambda history: _toxic(history) / len(history),
        "lower bound": lambda history: lower_bound(_toxic(history), len(history)),
        "standing": lambda history: _points(history, ladder, end),
    }
    table = []
    for least in recipe.min_lines:
        kept = [player for player in players if len(player.history) >= least]
        counted = f"{len(kept):,} ({sum(player.sanctioned_later for player in kept):,})"
        for name, predict in predictors.items():
            scores = np.array([predict(player.history) for player in kept])
            table.append([str(least), counted, name, *_figures(kept, scores, recipe.seed)])
    header = ["lines, at least", "players (sanctioned)", "predictor", "toxic line: AUC"]
    publish(run.work / "histories.md", [*header, "balanced accuracy", "sanction: AUC"], table)
    print()
    header = ["points reached", "players", "median lines", "sanctioned later", "their like"]
    publish(run.work / "ladder.md", header, list(_reach(players, ladder)))


def _judged(rows: list[dict[str, str]], moderator: Moderator, run: Run) -> list[Said]:
    """Kept in the work folder, since judging is nearly all of the time."""
    name = fingerprint(len(rows), moderator.model, moderator.policy.version)
    if (kept := run.work / f"verdicts-{name}.msgpack").exists():
        return msgspec.msgpack.decode(kept.read_bytes(), type=list[Said])
    events = (
        Event(
            message_id=str(number),
            match_id=row["channel"],
            player_id=row["user"],
            text=row["text"],
            sent_at=int(row["second"]) * 1000,
        )
        for number, row in enumerate(rows)
    )
    lines, judged = utterances(events, moderator.policy), list[Said]()
    while batch := list(islice(lines, _JUDGED_AT_ONCE)):
        verdicts = moderator.judge(batch, batch[-1].event.sent_at)
        judged += [Said(v.player_id, v.sent_at, v.toxic, v.offences) for v in verdicts]
        run.say(f"Judged {len(judged):,} of {len(rows):,} lines")
    kept.write_bytes(msgspec.msgpack.encode(judged))
    return judged


def _toxic(lines: Iterable[Said]) -> int:
    return sum(said.toxic for said in lines)


def _points(lines: Iterable[Said], ladder: Ladder, now: int) -> float:
    counted = (said for said in lines if said.toxic and said.sent_at <= now)
    return sum(ladder.points(said.offences, now - said.sent_at) for said in counted)


def _figures(players: Sequence[Player], scores: np.ndarray, seed: int) -> list[str]:
    """Each ± is over resampled players. The threshold is fitted on those whom a sample omits."""
    toxic = np.array([_toxic(player.later) for player in players])
    clean = np.array([len(player.later) for player in players]) - toxic
    sanctioned = np.array([player.sanctioned_later for player in players], int)
    _, ranks = np.unique(scores, return_inverse=True)

    def auc(hits: np.ndarray, others: np.ndarray) -> float:
        labels, weights = np.repeat([1, 0], len(scores)), np.concatenate([hits, others])
        return float(roc_auc_score(labels, np.tile(scores, 2), sample_weight=weights))

    def balanced_accuracies(times: np.ndarray) -> np.ndarray:
        """For a threshold above each score."""
        missed, passed = (np.bincount(ranks, each * times).cumsum() for each in (toxic, clean))
        accuracies: np.ndarray = (1 - missed / missed[-1] + passed / passed[-1]) / 2
        return accuracies

    rng, figures = np.random.default_rng(seed), []
    for _ in range(_RESAMPLES):
        times = rng.poisson(1, len(players))
        parts = (toxic, clean, sanctioned, 1 - sanctioned)
        if all((each * times).any() and each[times == 0].any() for each in parts):
            accuracy = balanced_accuracies(times)[balanced_accuracies(times == 0).argmax()]
            of_lines = auc(toxic * times, clean * times)
            figures.append((of_lines, accuracy, auc(sanctioned * times, (1 - sanctioned) * times)))
    if not figures:
        return ["too few"] * 3
    return [f"{each.mean():.2f} ± {each.std():.2f}" for each in np.array(figures).T]


def _reach(players: Sequence[Player], ladder: Ladder) -> Iterable[list[str]]:
    """Beside each step's players, the sanctions of all players who wrote about as much."""
    sizes = [len(player.history).bit_length() for player in players]
    alike = Counter(sizes)
    hit = Counter(size for size, p in zip(sizes, players, strict=True) if p.sanctioned_later)
    peaks = [
        max((_points(p.history, ladder, s.sent_at) for s in p.history if s.toxic), default=0)
        for p in players
    ]
    for points in (0, *(rung.points for rung in ladder.rungs)):
        if reached := [at for at, peak in enumerate(peaks) if peak >= points]:
            yield [
                f"{points:g}",
                f"{len(reached):,}",
                f"{np.median([len(players[at].history) for at in reached]):.0f}",
                percent([players[at].sanctioned_later for at in reached]),
                percent(np.array([hit[sizes[at]] / alike[sizes[at]] for at in reached])),
            ]
