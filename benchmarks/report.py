"""Medians with their spread."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from statistics import median


class Report:
    def __init__(self) -> None:
        self.runs: dict[str, list[float]] = defaultdict(list)

    def add(self, subject: str, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.runs[f"{subject}: {name}"].append(value)
            print(f"{subject}: {name} {value:,.2f}", file=sys.stderr)

    def compare(self, name: str, figure: str, reference: str) -> None:
        """Their ratio in each run, if both were measured."""
        if figure in self.runs and reference in self.runs:
            pairs = zip(self.runs[figure], self.runs[reference], strict=True)
            self.runs[name] = [value / base for value, base in pairs]

    def table(self) -> str:
        rows = ["| measure | median | least to most | runs |", "| --- | --- | --- | --- |"]
        for name, values in self.runs.items():
            spread = f"{min(values):,.2f} to {max(values):,.2f}"
            rows.append(f"| {name} | {median(values):,.2f} | {spread} | {len(values)} |")
        return "\n".join(rows)
