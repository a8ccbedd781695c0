"""A report in words and rows, for the terminal and the page alike."""

from typing import NamedTuple

from stream_app.evaluation.metrics import MIN_MATCHES, Estimate
from stream_app.evaluation.report import Mistake, Report, Slice

_MEASURES = {
    "auc": "AUC of toxicity",
    "average_precision": "Average precision of toxicity",
    "precision": "Precision under the policy",
    "recall": "Recall under the policy",
    "f1": "F1 under the policy",
    "clean_flagged": "Clean lines counted as toxic",
    "clean_blocked": "Clean lines blocked",
}
_OF_SLICES = {"recall": "Recall", "auc": "AUC", "average_precision": "Average precision"}
_OF_RULES = {"rule_precision": "Precision", "rule_recall": "Recall"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def summary(report: Report) -> list[str]:
    lines = [
        f"Model {report['model']}, policy {report['policy']}.",
        f"Labelled lines: {report['lines']:,}. Toxic: {report['toxic_lines']:,}. "
        f"Matches: {report['matches']:,}.",
        "Brackets hold 95% intervals, from resampling whole matches."
        if report["matches"] >= MIN_MATCHES
        else f"Intervals need at least {MIN_MATCHES} matches.",
    ]
    if report["unassessed"]:
        lines.append(
            "In a script or language that the model never learned, or past the rate limit: "
            f"{report['unassessed']:,}."
        )
    if report["bad_rows"]:
        lines.append(f"Bad rows left out: {report['bad_rows']:,}.")
    return lines


def tables(report: Report) -> list[Table]:
    overall = [[_MEASURES[name], _figure(each)] for name, each in report["measures"].items()]
    overall.append(["Calibration error of toxicity", f"{report['calibration_error']:.3f}"])
    against_clean = "Recall is under the policy. The others rank these lines against clean ones."
    found = [
        Table("Overall", ["Measure", "Value"], overall),
        _beside_the_filter(report),
        _wanted(report),
        _slices("By category", report["categories"], _OF_SLICES, against_clean),
        _slices("Each category's own rule", report["categories"], _OF_RULES, ""),
        _slices("By dependence on context", report["context"], _OF_SLICES, against_clean),
    ]
    return [table for table in found if table.rows]


def mistakes(report: Report) -> dict[str, list[Mistake]]:
    found = {
        "Worst false alarms: labelled clean, judged toxic": report["false_alarms"],
        "Worst misses: labelled toxic, judged not toxic": report["misses"],
    }
    return {title: each for title, each in found.items() if each}


def caption(mistake: Mistake) -> str:
    place = f"Row {mistake['row']}, match {mistake['match_id']}"
    return ", ".join([f"{place}: toxicity {mistake['toxicity']:.3f}", *mistake["reasons"]])


def _beside_the_filter(report: Report) -> Table:
    if not (both := report["present_filter"]):
        return Table("", [], [])
    names = {"precision": "Precision", "recall": "Recall", "clean_flagged": "Clean lines flagged"}
    rows = [[names[key], _figure(both["theirs"][key]), _figure(both["ours"][key])] for key in names]
    title = f"Beside your present filter, on {both['lines']:,} lines"
    return Table(title, ["Measure", "Your filter", "Matchwarden"], rows)


def _wanted(report: Report) -> Table:
    keys = {f"categories.{name}": each for name, each in report["wanted_by_category"].items()}
    rows = [
        [f"{key}.threshold", "none reaches it", "", ""]
        if wanted["threshold"] is None
        else [
            f"{key}.threshold",
            str(wanted["threshold"]),
            *(_figure(wanted["measures"][name]) for name in ("precision", "recall")),
        ]
        for key, wanted in (keys | {"toxicity": report["wanted"]}).items()
    ]
    return Table(
        f"For a precision of {report['wanted']['precision']:g}",
        ["Key in a policy", "Threshold", "Precision", "Recall"],
        rows,
        "Each figure is for that score alone. The thresholds were chosen on these lines, "
        "so check them on others.",
    )


def _slices(title: str, slices: dict[str, Slice], columns: dict[str, str], note: str) -> Table:
    rows = [
        [name, f"{each['lines']:,}", *(_figure(each["measures"][key]) for key in columns)]
        for name, each in slices.items()
        if columns.keys() <= each["measures"].keys()
    ]
    return Table(title, ["Toxic lines", "Count", *columns.values()], rows, note)


def _figure(estimate: Estimate) -> str:
    if estimate["value"] is None:
        return "undefined"
    if estimate["low"] is None:
        return f"{estimate['value']:.3f}"
    return "{value:.3f} [{low:.3f}, {high:.3f}]".format_map(estimate)
