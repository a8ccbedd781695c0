"""The plot of latency against load."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from benchmarks.report import Report


def plot(report: Report, rates: tuple[int, ...], path: Path) -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for subject, colour in (("worker", "#1f6fb2"), ("Quix Streams", "#8a8a8a")):
        for name, style in (("p50", "o-"), ("p99", "o:")):
            medians = [median(report.runs[f"{subject} at {r}/s, ms: {name}"]) for r in rates]
            axes.plot(rates, medians, style, color=colour, label=f"{subject}, {name}")
    axes.set(xlabel="messages a second", ylabel="publishing to verdict (ms)", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend(ncols=2, frameon=False)
    figure.savefig(path, dpi=100)
