"""A report as one HTML file, with no scripts and no outside requests."""

from collections.abc import Iterable
from html import escape

from stream_app.evaluation.report import Mistake, Report, Said
from stream_app.evaluation.tables import Table, caption, mistakes, summary, tables

_CONTEXT_LINES = 6
_SIDE = 300
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Matchwarden evaluation</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8884; --muted: #7b8088; --accent: #2f7de1; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
p { margin: .2rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .3rem 1.5rem .3rem 0; border-bottom: 1px solid var(--faint); }
.note, figcaption, .context { color: var(--muted); font-size: .9rem; }
.plots { display: flex; flex-wrap: wrap; gap: 2rem; }
figure { margin: 0; flex: 1 1 20rem; max-width: 27rem; }
svg text { fill: currentColor; font-size: 11px; text-anchor: middle; }
.grid { stroke: var(--faint); }
.guide { stroke: var(--muted); stroke-dasharray: 4 4; }
.curve { stroke: var(--accent); stroke-width: 2; fill: none; stroke-linejoin: round; }
circle { fill: var(--accent); }
circle.policy { fill: #e0681f; }
article { border-left: 3px solid var(--faint); padding-left: .8rem; margin: 1rem 0; }
article p { overflow-wrap: anywhere; overflow: auto; max-height: 9rem; }
.judged { font-weight: 600; }
</style>
<h1>Evaluation</h1>"""


def page(report: Report) -> str:
    parts = [_HEAD, *(f"<p>{escape(line)}</p>" for line in summary(report))]
    overall, *others = tables(report)
    parts.append(_table(overall))
    parts.append(f'<div class="plots">{_precision_recall(report)}{_calibration(report)}</div>')
    parts += map(_table, others)
    for title, found in mistakes(report).items():
        parts += [f"<h2>{title}</h2>", *map(_mistake, found)]
    return "\n".join([*parts, "</html>\n"])


def _table(table: Table) -> str:
    header = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    rows = "".join(
        f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in table.rows
    )
    note = f'<p class="note">{escape(table.note)}</p>'
    return f"<h2>{escape(table.title)}</h2><table><tr>{header}</tr>{rows}</table>{note}"


def _mistake(mistake: Mistake) -> str:
    context = "".join(_said(line, "context") for line in mistake["context"][-_CONTEXT_LINES:])
    note = f'<p class="note">{escape(caption(mistake))}</p>'
    return f"<article>{note}{context}{_said(mistake, 'judged')}</article>"


def _said(line: Said, kind: str) -> str:
    player, text = escape(line["player_id"]), escape(line["text"])
    return f'<p class="{kind}"><bdi>{player}</bdi>: <bdi>{text}</bdi></p>'


def _precision_recall(report: Report) -> str:
    chance = report["toxic_lines"] / report["lines"]
    marks = _line([(0, chance), (1, chance)], "guide")
    marks += _line([(point["recall"], point["precision"]) for point in report["curve"]], "curve")
    recall, precision = (report["measures"][name]["value"] for name in ("recall", "precision"))
    if recall is not None and precision is not None:
        label = f"The policy: precision {precision:.3f}, recall {recall:.3f}"
        marks += _dot(recall, precision, 5, label, "policy")
    note = "Each threshold on toxicity. The orange dot is the policy, and the dashed line chance."
    return _plot("Precision and recall", "Recall", "Precision", marks, note)


def _calibration(report: Report) -> str:
    bins = report["calibration"]
    marks = _line([(0, 0), (1, 1)], "guide")
    marks += _line([(each["toxicity"], each["toxic_share"]) for each in bins], "curve")
    for each in bins:
        radius = 2.5 + 6 * (each["lines"] / report["lines"]) ** 0.5
        marks += _dot(each["toxicity"], each["toxic_share"], radius, f"{each['lines']:,} lines")
    note = "Lines in ten bands of toxicity, larger dots for more. The dashed line is exact."
    return _plot("Calibration", "Mean toxicity", "Share labelled toxic", marks, note)


def _plot(title: str, across: str, up: str, marks: str, note: str) -> str:
    grid = "".join(
        _line([(tick, 0), (tick, 1)], "grid")
        + _line([(0, tick), (1, tick)], "grid")
        + f'<text x="{tick * _SIDE:g}" y="{_SIDE + 16}">{tick:g}</text>'
        + f'<text x="-16" y="{(1 - tick) * _SIDE + 4:g}">{tick:g}</text>'
        for tick in (0, 0.2, 0.4, 0.6, 0.8, 1)
    )
    return (
        f'<figure><h2>{title}</h2><svg viewBox="-50 -12 {_SIDE + 62} {_SIDE + 54}" role="img" '
        f'aria-label="{title}">{grid}{marks}<text x="{_SIDE / 2}" y="{_SIDE + 35}">{across}</text>'
        f'<text transform="translate(-38 {_SIDE / 2}) rotate(-90)">{up}</text></svg>'
        f"<figcaption>{note}</figcaption></figure>"
    )


def _line(points: Iterable[tuple[float, float]], kind: str) -> str:
    places = " ".join(f"{x * _SIDE:.1f},{(1 - y) * _SIDE:.1f}" for x, y in points)
    return f'<polyline class="{kind}" points="{places}"/>'


def _dot(x: float, y: float, radius: float, label: str, kind: str = "") -> str:
    place = f'cx="{x * _SIDE:.1f}" cy="{(1 - y) * _SIDE:.1f}" r="{radius:.1f}"'
    return f'<circle class="{kind}" {place}><title>{label}</title></circle>'
