"""Labels set against verdicts. The report is what `evaluate --json` writes."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from typing_extensions import TypedDict

from stream_app.chatlogs.labelled import Example
from stream_app.contract.scores import CATEGORIES
from stream_app.contract.verdicts import Verdict
from stream_app.evaluation.metrics import Array, Curve, Estimate, Sample

REPORT_VERSION = 1
_CATEGORIES = 20
_CURVE_POINTS = 200
_BINS = 10
# A category's threshold that flags fewer lines than this is luck.
_FEWEST_FLAGGED = 10


class Slice(TypedDict):
    """Some of the toxic lines."""

    lines: int
    measures: dict[str, Estimate]


class Wanted(TypedDict):
    """The threshold on a score that finds most at a precision. Null if none reaches it."""

    precision: float
    threshold: float | None
    measures: dict[str, Estimate]


class Comparison(TypedDict):
    """The studio's filter and this policy, on the lines for which the log has the filter's word."""

    lines: int
    theirs: dict[str, Estimate]
    ours: dict[str, Estimate]


class Point(TypedDict):
    threshold: float
    precision: float
    recall: float


class Bin(TypedDict):
    lines: int
    toxicity: float
    toxic_share: float


class Said(TypedDict):
    player_id: str
    text: str


class Mistake(Said):
    row: int
    match_id: str
    toxicity: float
    reasons: list[str]
    context: list[Said]


class Report(TypedDict):
    version: int
    model: str
    policy: str
    lines: int
    toxic_lines: int
    matches: int
    unassessed: int
    bad_rows: int
    measures: dict[str, Estimate]
    wanted: Wanted
    wanted_by_category: dict[str, Wanted]
    present_filter: Comparison | None
    categories: dict[str, Slice]
    context: dict[str, Slice]
    curve: list[Point]
    calibration: list[Bin]
    calibration_error: float
    false_alarms: list[Mistake]
    misses: list[Mistake]


def build_report(
    examples: Sequence[Example],
    verdicts: Sequence[Verdict],
    *,
    precision: float,
    errors: int,
    bad_rows: int,
) -> Report:
    # Numbered by name, so that the order of a file's rows does not move the intervals.
    numbers = {match: n for n, match in enumerate(sorted({each.match for each in examples}))}
    sample = Sample(np.array([numbers[example.match] for example in examples]))
    toxic = np.array([example.toxic for example in examples])
    toxicity = np.array([verdict.toxicity for verdict in verdicts])
    flagged = np.array([verdict.toxic for verdict in verdicts])
    blocked = np.array([verdict.action == "block" for verdict in verdicts])
    # A line that met the rate limit was never read, and has none.
    scored = next((verdict.categories for verdict in verdicts if verdict.categories), {})
    curve = Curve(toxicity, toxic)
    bins = _calibration(toxicity, toxic)

    def sliced(chosen: Array, category: str | None = None) -> Slice:
        measures = {
            "recall": sample.share(flagged, chosen),
            **sample.ranking(toxicity, toxic, chosen | ~toxic),
        }
        if category and category in scored:
            named = np.array([category in verdict.reasons for verdict in verdicts])
            # A toxic line without a category could be of any.
            known = np.array([bool(each.categories) or not each.toxic for each in examples])
            labelled = np.array([category in example.categories for example in examples])
            measures["rule_precision"] = sample.share(labelled, named & known)
            measures["rule_recall"] = sample.share(named, chosen)
        return {"lines": int(chosen.sum()), "measures": sample.estimate(measures)}

    def wanted_for(category: str) -> Wanted:
        """Lines deserve a category if the log names it, or if it never does and they are toxic."""
        scores = np.array([verdict.categories.get(category, 0) for verdict in verdicts])
        deserving = np.array([category in example.categories for example in examples])
        if not deserving.any():
            return _wanted(precision, sample, scores, toxic, _FEWEST_FLAGGED)
        # A toxic line without a category could be of any, so it counts neither way.
        unknown = np.array([each.toxic and not each.categories for each in examples])
        return _wanted(precision, sample, scores * ~unknown, deserving, _FEWEST_FLAGGED)

    def worst(lines: Array, order: Array) -> list[Mistake]:
        chosen = [at for at in np.argsort(order, kind="stable").tolist() if lines[at]]
        return _mistakes(((examples[at], verdicts[at]) for at in chosen), errors)

    categories = Counter(name for each in examples if each.toxic for name in each.categories)
    contexts = {
        name: toxic & np.array([example.context_dependent is value for example in examples])
        for name, value in [("context_dependent", True), ("toxic_alone", False)]
    }
    return {
        "version": REPORT_VERSION,
        "model": verdicts[0].model,
        "policy": verdicts[0].policy,
        "lines": len(examples),
        "toxic_lines": int(toxic.sum()),
        "matches": sample.match_count,
        "unassessed": sum(not verdict.assessed for verdict in verdicts),
        "bad_rows": bad_rows,
        "measures": sample.estimate(
            {
                **sample.ranking(toxicity, toxic, np.ones_like(toxic)),
                **sample.decision(flagged, toxic),
                "clean_flagged": sample.share(flagged, ~toxic),
                "clean_blocked": sample.share(blocked, ~toxic),
            }
        ),
        "wanted": _wanted(precision, sample, toxicity, toxic),
        "wanted_by_category": {name: wanted_for(name) for name in CATEGORIES if name in scored},
        "present_filter": _compared(examples, sample, flagged, toxic),
        "categories": {
            name: sliced(toxic & np.array([name in each.categories for each in examples]), name)
            for name, _ in categories.most_common(_CATEGORIES)
        },
        "context": {name: sliced(chosen) for name, chosen in contexts.items() if chosen.any()},
        "curve": _points(curve),
        "calibration": bins,
        "calibration_error": sum(
            each["lines"] * abs(each["toxicity"] - each["toxic_share"]) for each in bins
        )
        / len(examples),
        "false_alarms": worst(flagged & ~toxic, -toxicity),
        "misses": worst(toxic & ~flagged, toxicity),
    }


def _wanted(wanted: float, sample: Sample, scores: Array, toxic: Array, fewest: int = 1) -> Wanted:
    curve = Curve(scores, toxic)
    precision, recall = curve.precision_and_recall()
    flagged = len(scores) - np.searchsorted(np.sort(scores), curve.thresholds)
    reached = (precision >= wanted) & (flagged >= fewest) & (curve.thresholds > 0)
    if not reached.any():
        return {"precision": wanted, "threshold": None, "measures": {}}
    # The first of equal recalls flags the fewest clean lines.
    threshold = float(curve.thresholds[np.where(reached, recall, -1).argmax()])
    measures = sample.estimate(sample.decision(scores >= threshold, toxic))
    return {"precision": wanted, "threshold": threshold, "measures": measures}


def _compared(
    examples: Sequence[Example], sample: Sample, flagged: Array, toxic: Array
) -> Comparison | None:
    known = np.array([example.present_filter is not None for example in examples])
    if not known.any():
        return None

    def measures(chosen: Array) -> dict[str, Estimate]:
        return sample.estimate(
            {
                "precision": sample.share(toxic, chosen & known),
                "recall": sample.share(chosen, toxic & known),
                "clean_flagged": sample.share(chosen, ~toxic & known),
            }
        )

    theirs = np.array([bool(example.present_filter) for example in examples])
    return {"lines": int(known.sum()), "theirs": measures(theirs), "ours": measures(flagged)}


def _points(curve: Curve) -> list[Point]:
    precision, recall = curve.precision_and_recall()
    steps = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS + 1)))
    rows = np.stack([curve.thresholds, precision, recall], axis=1)[steps].tolist()
    return [{"threshold": row[0], "precision": row[1], "recall": row[2]} for row in rows]


def _calibration(toxicity: Array, toxic: Array) -> list[Bin]:
    places = np.minimum((toxicity * _BINS).astype(int), _BINS - 1)
    return [
        {
            "lines": int(chosen.sum()),
            "toxicity": float(toxicity[chosen].mean()),
            "toxic_share": float(toxic[chosen].mean()),
        }
        for chosen in (places == place for place in np.unique(places))
    ]


def _mistakes(wrong: Iterable[tuple[Example, Verdict]], count: int) -> list[Mistake]:
    """Each text once, or one common line would fill the list."""
    mistakes: dict[str, Mistake] = {}
    for example, verdict in wrong:
        if len(mistakes) == count:
            break
        event, context = example.utterance
        mistake: Mistake = {
            "row": example.number,
            "match_id": event.match_id,
            "player_id": event.player_id,
            "text": event.text,
            "toxicity": verdict.toxicity,
            "reasons": verdict.reasons,
            "context": [{"player_id": line.player_id, "text": line.text} for line in context],
        }
        mistakes.setdefault(event.text.casefold(), mistake)
    return list(mistakes.values())
