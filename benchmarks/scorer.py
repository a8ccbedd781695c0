"""A bundle's scorer on its own, with no Faust and no broker, so that a bare GPU machine will do.

python -m benchmarks.scorer --data DIR --model DIR --backend torch --device cuda
"""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import click
import transformers

from benchmarks.chat import interleaved
from benchmarks.report import Report
from stream_app.cli.options.model import model_options
from stream_app.contract.errors import UserError
from stream_app.contract.events import parse_event
from stream_app.contract.utterances import Utterance
from stream_app.inference.bundle import Bundle, load_bundle
from stream_app.inference.scorers import load_scorer
from stream_app.moderation.loading import ModeratorSettings

_BATCH = 2048


def ours(bundle: Bundle, settings: ModeratorSettings, lines: list[Utterance]) -> float:
    # A new scorer each time, so that no run answers from the last one's caches.
    scorer = load_scorer(bundle, settings.backend, settings.device, settings.threads)
    scorer.score(lines[:1])
    started = perf_counter()
    for start in range(0, len(lines), _BATCH):
        scorer.score(lines[start : start + _BATCH])
    return len(lines) / (perf_counter() - started)


def plain_pipeline(bundle: Bundle, device: str, texts: list[str]) -> Callable[[], float]:
    """The same weights as a first script would run them: float32, a line at a time."""
    pipeline = transformers.pipeline("text-classification", str(bundle.path), device=device)
    pipeline(texts[:1])

    def run() -> float:
        started = perf_counter()
        pipeline(texts, truncation=True)
        return len(texts) / (perf_counter() - started)

    return run


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--lines", default=20_000)
@click.option("--runs", default=3)
@model_options
def main(data: Path, lines: int, runs: int, moderator: ModeratorSettings) -> None:
    """Score real lines, without context so that both sides read the same."""
    events = interleaved(data)
    utterances = [Utterance(parse_event(e), ()) for e in events[:: max(1, len(events) // lines)]]
    report = Report()
    try:
        bundle = load_bundle(moderator.model)
        subjects = {"scorer": lambda: ours(bundle, moderator, utterances)}
        # Only these bundles are Hugging Face models.
        if bundle.manifest.family == "proactive":
            texts = [utterance.event.text for utterance in utterances]
            subjects["transformers pipeline"] = plain_pipeline(bundle, moderator.device, texts)
        for _ in range(runs):
            for subject, run in subjects.items():
                report.add(subject, {"messages/s": run()})
    except UserError as error:
        raise click.ClickException(str(error)) from None
    click.echo(report.table())


if __name__ == "__main__":
    main()
