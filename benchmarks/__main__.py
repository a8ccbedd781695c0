"""`python -m benchmarks --data DIR`"""

import json
import tempfile
from pathlib import Path

import click

from benchmarks.chat import Fields, interleaved
from benchmarks.plot import plot
from benchmarks.report import Report
from benchmarks.stream import Bench
from stream_app.local.broker import Broker

PARTS = ("offline", "backlog", "latency", "http", "two-workers", "scale")
RATES = (250, 500, 1000, 2000)


def offline(report: Report, events: list[Fields], data: Path, folder: Path, runs: int) -> None:
    from benchmarks import offline

    subjects = {
        "moderate": offline.moderate(events, folder),
        "moderate --tags": offline.moderate(events, folder, "--tags"),
        "TF-IDF": offline.tf_idf(events, data),
        "toxic-bert": offline.toxic_bert(events),
    }
    # In turns, so that a slow minute of the machine falls on all of them.
    for _ in range(runs):
        for subject, run in subjects.items():
            report.add(subject, {"messages/s": run()})


def stream(report: Report, bench: Bench, parts: tuple[str, ...], runs: int) -> None:
    for _ in range(runs):
        if "backlog" in parts:
            report.add("backlog", bench.backlog())
        if "latency" in parts:
            for subject, measure in (
                ("echo", bench.echo_latency),
                ("worker", bench.worker_latency),
            ):
                for rate, figures in measure(RATES).items():
                    report.add(f"{subject} at {rate}/s, ms", figures)
        if "http" in parts:
            report.add("HTTP at 200/s, ms", bench.http_latency(200))
    if "two-workers" in parts:
        report.add("two workers", bench.two_workers())
    if "scale" in parts:
        for times in (1, 10):
            report.add(f"a player a message, {times}x", bench.scale(times))


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", default="runs/benchmark", type=click.Path(path_type=Path))
@click.option("--runs", default=3, help="Of each part but two-workers and scale.")
@click.option("--only", multiple=True, type=click.Choice(PARTS))
def main(data: Path, out: Path, runs: int, only: tuple[str, ...]) -> None:
    """Measure Matchwarden and its peers. DATA holds the corpora of docs/corpora.md."""
    parts, events, report = only or PARTS, interleaved(data), Report()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "offline" in parts:
            offline(report, events, data, folder, runs)
        if parts != ("offline",):
            with Broker(folder / "broker") as broker:
                stream(report, Bench(broker.address, broker.data_dir, folder, events), parts, runs)
    (out / "runs.json").write_text(json.dumps(report.runs, indent=1))
    if "latency" in parts:
        plot(report, RATES, out / "latency.png")
    click.echo(report.table())


main()
