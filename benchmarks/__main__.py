"""`python -m benchmarks --data DIR`"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks.chat import Fields, interleaved
from benchmarks.plot import plot
from benchmarks.report import Report
from benchmarks.stream import Bench
from stream_app.local.broker import Broker

PARTS = (
    "offline",
    "backlog",
    "latency",
    "http",
    "two-workers",
    "flood",
    "queue",
    "scale",
    "history",
    "history-5x",
)
RATES = (250, 500, 1000, 2000)
_ECHO = "echo at 1000/s, ms: p50"
# Each is a figure, and what it is divided by.
COMPARISONS = {
    "moderate / toxic-bert": ("moderate: messages/s", "toxic-bert: messages/s"),
    "moderate / TF-IDF": ("moderate: messages/s", "TF-IDF: messages/s"),
    "backlog / moderate": ("backlog: messages/s", "moderate: messages/s"),
    "backlog / moderate --jobs 1": ("backlog: messages/s", "moderate --jobs 1: messages/s"),
    "worker / echo": ("worker at 1000/s, ms: p50", _ECHO),
    "HTTP / echo": ("HTTP at 200/s, ms: p50", _ECHO),
}

Subjects = dict[str, Callable[[], float]]


def offline_subjects(events: list[Fields], data: Path, folder: Path) -> Subjects:
    from benchmarks import offline

    return {
        "toxic-bert": offline.toxic_bert(events),
        "moderate --tags": offline.moderate(events, folder, "--tags"),
        "moderate --jobs 1": offline.moderate(events, folder, "--jobs", "1"),
        "TF-IDF": offline.tf_idf(events, data),
        "moderate": offline.moderate(events, folder),
    }


def measure(
    report: Report, bench: Bench, offline: Subjects, parts: tuple[str, ...], runs: int
) -> None:
    # In turns, so that a slow minute of the machine falls on both sides of a comparison.
    for _ in range(runs):
        for subject, run in offline.items():
            report.add(subject, {"messages/s": run()})
        if "backlog" in parts:
            report.add("backlog", bench.backlog())
        if "latency" in parts:
            for subject, figures in bench.latencies(RATES):
                report.add(subject, figures)
        if "http" in parts:
            report.add("HTTP at 200/s, ms", bench.http_latency(200))
    if "two-workers" in parts:
        report.add("two workers", bench.two_workers())
    for part, steps_of in (("flood", bench.floods), ("queue", bench.queue)):
        for step, figures in steps_of() if part in parts else ():
            report.add(f"{part}, {step}", figures)
    if "scale" in parts:
        for times in (1, 1, 10, 1, 1):
            report.add(f"a player a message, {times}x", bench.scale(times))
    for part, millions in (("history", 1), ("history-5x", 5)):
        steps = bench.history(millions * 1_000_000, upkeep=millions == 1)
        for step, figures in steps if part in parts else ():
            report.add(f"{millions} million stored, {step}", figures)


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", default="runs/benchmark", type=click.Path(path_type=Path))
@click.option("--runs", default=5, help="Of offline, backlog, latency and http.")
@click.option("--only", multiple=True, type=click.Choice(PARTS))
def main(data: Path, out: Path, runs: int, only: tuple[str, ...]) -> None:
    """Measure Matchwarden and its peers. DATA holds the corpora of docs/reference/corpora.md."""
    parts, events, report = only or PARTS, interleaved(data), Report()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "broker")) as broker:
        folder = Path(scratch)
        offline = offline_subjects(events, data, folder) if "offline" in parts else {}
        measure(
            report, Bench(broker.address, broker.data_dir, folder, events), offline, parts, runs
        )
    for name, (figure, reference) in COMPARISONS.items():
        report.compare(name, figure, reference)
    (out / "runs.json").write_text(json.dumps(report.runs, indent=1))
    if "latency" in parts:
        plot(report, RATES, out / "latency.png")
    click.echo(report.table())


main()
