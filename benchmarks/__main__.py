"""`python -m benchmarks --data DIR`"""

import json
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path

import click

from benchmarks import ways
from benchmarks.chat import Fields, interleaved, twitch
from benchmarks.plot import plot
from benchmarks.quix import Quix
from benchmarks.report import Report
from benchmarks.stream import Bench
from stream_app.local.broker import Broker

PARTS = (
    "offline",
    "backlog",
    "latency",
    "http",
    "layouts",
    "ways",
    "many-matches",
    "two-workers",
    "flood",
    "queue",
    "scale",
    "history",
    "history-5x",
)
_OFFLINE_LINES = 45_000
RATES = (250, 500, 1000, 2000)
# Each is a figure, and what it is divided by.
COMPARISONS = {
    "moderate / toxic-bert": ("moderate: messages/s", "toxic-bert: messages/s"),
    "moderate / TF-IDF": ("moderate: messages/s", "TF-IDF: messages/s"),
    "moderate --tags / moderate": ("moderate --tags: messages/s", "moderate: messages/s"),
    "one line / importing ONNX Runtime": ("one line: seconds", "importing ONNX Runtime: seconds"),
    "backlog / Quix Streams": ("backlog: messages/s", "Quix Streams' backlog: messages/s"),
    "median / Quix Streams": ("worker at 1000/s, ms: p50", "Quix Streams at 1000/s, ms: p50"),
    "p99 / Quix Streams": ("worker at 1000/s, ms: p99", "Quix Streams at 1000/s, ms: p99"),
}

Subjects = dict[str, Callable[[], dict[str, float]]]


def offline_subjects(events: list[Fields], data: Path, folder: Path) -> Subjects:
    from benchmarks import offline

    events = events[:_OFFLINE_LINES]
    rates = {
        "toxic-bert": offline.toxic_bert(events),
        "moderate --tags": offline.moderate(events, folder, "--tags"),
        "moderate --jobs 1": offline.moderate(events, folder, "--jobs", "1"),
        "TF-IDF": offline.tf_idf(events, data),
        "moderate": offline.moderate(events, folder),
    }
    one_line = offline.moderate(events[:1], folder)
    return {
        **{name: lambda run=run: {"messages/s": run()} for name, run in rates.items()},
        "one line": lambda: {"seconds": 1 / one_line()},
        "importing ONNX Runtime": lambda: {"seconds": offline.bare_import()},
    }


def measure(
    report: Report, bench: Bench, offline: Subjects, out: Path, parts: tuple[str, ...], runs: int
) -> None:
    peer = cache(lambda: Quix(out / "quix"))
    # In turns, so that a slow minute of the machine falls on both sides of a comparison.
    for _ in range(runs):
        for subject, run in offline.items():
            report.add(subject, run())
        if "backlog" in parts:
            report.add("backlog", bench.backlog())
            report.add("Quix Streams' backlog", bench.peer_backlog(peer()))
        if "latency" in parts:
            for subject, figures in bench.latencies(RATES, peer()):
                report.add(subject, figures)
        if "http" in parts:
            report.add("HTTP at 200/s, ms", bench.http_latency(200))
        for subject, figures in bench.layouts(1000) if "layouts" in parts else ():
            report.add(subject, figures)
    if "two-workers" in parts:
        report.add("two workers", bench.two_workers())
    for part, steps_of in (("flood", bench.floods), ("queue", bench.queue)):
        for step, figures in steps_of() if part in parts else ():
            report.add(f"{part}, {step}", figures)
    for times in (1, 10) if "many-matches" in parts else ():
        report.add(f"{times}x the live matches", bench.many_matches(times))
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
@click.option("--runs", default=5, help="Of offline, backlog, latency, http and layouts.")
@click.option("--only", multiple=True, type=click.Choice(PARTS))
def main(data: Path, out: Path, runs: int, only: tuple[str, ...]) -> None:
    """Measure Matchwarden and its peers. DATA holds the corpora of docs/reference/corpora.md."""
    parts, events, report = only or PARTS, interleaved(data), Report()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "broker")) as broker:
        folder = Path(scratch)
        offline = offline_subjects(events, data, folder) if "offline" in parts else {}
        bench = Bench(broker.address, broker.data_dir, folder, events)
        measure(report, bench, offline, out.resolve(), parts, runs)
        if "ways" in parts:
            lines = twitch(data)
            timings = ways.in_python(lines, data, folder), ways.from_files(lines, folder)
            for way, figures in chain(*timings, bench.ways(lines)):
                report.add(way, figures)
    for name, (figure, reference) in COMPARISONS.items():
        report.compare(name, figure, reference)
    (out / "runs.json").write_text(json.dumps(report.runs, indent=1))
    if "latency" in parts:
        plot(report, RATES, out / "latency.png")
    click.echo(report.table())


main()
