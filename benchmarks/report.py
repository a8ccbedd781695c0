"""Medians with their spread, and the plot of latency against load."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure


class Report:
    def __init__(self) -> None:
        self.runs: dict[str, list[float]] = defaultdict(list)

    def add(self, subject: str, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.runs[f"{subject}: {name}"].append(value)

    def table(self) -> str:
        rows = ["| measure | median | least to most | runs |", "| --- | --- | --- | --- |"]
        for name, values in self.runs.items():
            spread = f"{min(values):,.1f} to {max(values):,.1f}"
            rows.append(f"| {name} | {median(values):,.1f} | {spread} | {len(values)} |")
        return "\n".join(rows)

    def plot(self, rates: tuple[int, ...], path: Path) -> None:
        figure = Figure(figsize=(7, 3.8), layout="constrained")
        axes = figure.subplots()
        for subject, colour in (("worker", "#1f6fb2"), ("echo", "#8a8a8a")):
            for name, style in (("p50", "o-"), ("p99", "o:")):
                medians = [median(self.runs[f"{subject} at {r}/s, ms: {name}"]) for r in rates]
                axes.plot(rates, medians, style, color=colour, label=f"{subject}, {name}")
        axes.set(xlabel="messages a second", ylabel="publishing to verdict (ms)", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(ncols=2, frameon=False)
        figure.savefig(path, dpi=100)
