"""The tables that experiments end with."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.evaluation.metrics import Curve


def spread(values: Sequence[float], form: str = ".2f") -> str:
    """The mean and, of several values, their standard deviation."""
    deviation = f" ± {stdev(values):{form.lstrip('+')}}" if len(values) > 1 else ""
    return f"{mean(values):{form}}{deviation}"


def publish(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table on standard output, and keep it in `path`."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    table = "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
    path.write_text(table, "utf-8")
    print(table, end="")


def auc_and_precision(scores: NDArray[Any], toxic: NDArray[Any]) -> tuple[float, float]:
    curve, once = Curve(scores, toxic), np.ones(len(toxic))
    return curve.auc(once), curve.average_precision(once)


def ranking(scores: NDArray[Any], toxic: NDArray[Any]) -> str:
    return " / ".join(f"{figure:.3f}" for figure in auc_and_precision(scores, toxic))


def percent(flags: NDArray[Any] | list[bool], digits: int = 1) -> str:
    return f"{np.mean(flags):.{digits}%}" if len(flags) else ""
