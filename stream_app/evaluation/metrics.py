"""Measures of labelled lines, with intervals from resampling whole matches."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

RESAMPLES = 1000
# Resampling fewer matches than this says nothing.
MIN_MATCHES = 5

Array = NDArray[Any]
# From how often each match was drawn, to a figure. NaN where it is undefined.
Measure = Callable[[Array], float]


class Estimate(TypedDict):
    """A figure and its 95% interval. Each is null where the lines do not define it."""

    value: float | None
    low: float | None
    high: float | None


class Sample:
    """The lines of a log. `matches` numbers each line's match, from 0."""

    def __init__(self, matches: Array) -> None:
        self.matches = matches
        self.match_count = int(matches.max()) + 1

    def share(self, of: Array, among: Array) -> Measure:
        parts, wholes = self._by_match(of & among), self._by_match(among)
        return lambda drawn: _ratio(_dot(drawn, parts), _dot(drawn, wholes))

    def decision(self, flagged: Array, toxic: Array) -> dict[str, Measure]:
        hits, both = (
            self._by_match(flagged & toxic),
            self._by_match(flagged) + self._by_match(toxic),
        )
        return {
            "precision": self.share(toxic, flagged),
            "recall": self.share(flagged, toxic),
            "f1": lambda drawn: _ratio(2 * _dot(drawn, hits), _dot(drawn, both)),
        }

    def ranking(self, scores: Array, toxic: Array, among: Array) -> dict[str, Measure]:
        curve = Curve(scores[among], toxic[among])
        matches = self.matches[among]
        return {
            "auc": lambda drawn: curve.auc(drawn[matches]),
            "average_precision": lambda drawn: curve.average_precision(drawn[matches]),
        }

    def estimate(self, measures: Mapping[str, Measure]) -> dict[str, Estimate]:
        """Lines of one match are alike, so resampling lines would make intervals too narrow."""
        count = self.match_count
        random = np.random.default_rng(0)
        resampled: dict[str, list[float]] = {name: [] for name in measures}
        for _ in range(RESAMPLES if count >= MIN_MATCHES else 0):
            drawn = np.bincount(random.integers(count, size=count), minlength=count).astype(float)
            for name, measure in measures.items():
                resampled[name].append(measure(drawn))
        return {
            name: _estimate(measure(np.ones(count)), np.array(resampled[name]))
            for name, measure in measures.items()
        }

    def _by_match(self, lines: Array) -> Array:
        return np.bincount(self.matches, lines, self.match_count)


class Curve:
    """What each threshold would flag. Lines of equal score enter together."""

    def __init__(self, scores: Array, toxic: Array) -> None:
        negated, self._steps = np.unique(-scores, return_inverse=True)
        self.thresholds = -negated
        self._toxic = toxic

    def auc(self, weights: Array) -> float:
        hits, alarms = self._entering(weights)
        return _ratio(_dot(alarms, hits.cumsum() - hits / 2), hits.sum() * alarms.sum())

    def average_precision(self, weights: Array) -> float:
        hits, alarms = self._entering(weights)
        precision = hits.cumsum() / np.maximum((hits + alarms).cumsum(), 1)
        return _ratio(_dot(hits, precision), hits.sum())

    def precision_and_recall(self) -> tuple[Array, Array]:
        """At each of `thresholds`, from the highest down."""
        hits, alarms = self._entering(np.ones(len(self._toxic)))
        return hits.cumsum() / (hits + alarms).cumsum(), hits.cumsum() / hits.sum()

    def _entering(self, weights: Array) -> tuple[Array, Array]:
        steps = len(self.thresholds)
        hits = np.bincount(self._steps, weights * self._toxic, steps)
        return hits, np.bincount(self._steps, weights, steps) - hits


def _dot(left: Array, right: Array) -> float:
    """Not `@`, for which BLAS wakes its threads. On a busy machine that takes milliseconds."""
    return float((left * right).sum())


def _ratio(part: Array | float, whole: Array | float) -> float:
    return float(part / whole) if whole else np.nan


def _estimate(value: float, resampled: Array) -> Estimate:
    if np.isnan(value):
        return {"value": None, "low": None, "high": None}
    defined = resampled[~np.isnan(resampled)]
    if not len(defined):
        return {"value": value, "low": None, "high": None}
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return {"value": value, "low": low, "high": high}
