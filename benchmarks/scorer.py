"""A bundle's scorer on its own, with no Faust and no broker, so that a bare GPU machine will do.

python -m benchmarks.scorer --data DIR --model DIR --backend torch --device cuda
"""

from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import click
import transformers

from benchmarks.chat import interleaved
from benchmarks.report import Report
from stream_app.cli.options.model import model_options
from stream_app.contract.errors import UserError
from stream_app.contract.events import parse_event
from stream_app.contract.utterances import Utterance
from stream_app.inference.bundle import Bundle, load_bundle
from stream_app.inference.conversation.layout import ENCODER_TOKENIZER, Shape
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.training.examples.written import written

_BATCH = 2048
# The pipeline is so slow that it reads only a sample.
_PIPELINE_LINES = 500


def ours(settings: ModeratorSettings, lines: list[Utterance]) -> float:
    # A new scorer each time, so that no run answers from the last one's caches.
    scorer = load_moderator(settings).scorer
    scorer.score(lines[:1])
    started = perf_counter()
    for start in range(0, len(lines), _BATCH):
        scorer.score(lines[start : start + _BATCH])
    return len(lines) / (perf_counter() - started)


def pipeline_of(bundle: Bundle, device: str) -> Any:
    """The bundle's encoder as a first script would run it, in float32."""
    if bundle.manifest.family == "proactive":
        return transformers.pipeline("text-classification", str(bundle.path), device=device)
    if not (shape := Shape.model_validate(bundle.manifest.settings).encoder):
        raise UserError(f"The model in {bundle.path} has no encoder to set it beside.")
    # Weights do not change its speed, so a BERT of the same sizes will do.
    sizes: dict[str, Any] = {
        "vocab_size": shape.vocabulary,
        "hidden_size": shape.width,
        "intermediate_size": shape.feed_width,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.attention_heads,
    }
    model = transformers.AutoModelForSequenceClassification.from_config(
        transformers.BertConfig(**sizes)
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(bundle.file(ENCODER_TOKENIZER)), model_max_length=shape.places
    )
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(0)
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer, device=device)


def piped(pipeline: Any, lines: list[Utterance], batch: int) -> float:
    texts = [line.event.text for line in lines if line.event.text.strip()]
    texts = texts[:: max(1, len(texts) // _PIPELINE_LINES // min(batch, 8))]
    pipeline(texts[:batch], truncation=True, batch_size=batch)
    started = perf_counter()
    pipeline(texts, truncation=True, batch_size=batch)
    return len(texts) / (perf_counter() - started)


def agreement(settings: ModeratorSettings, lines: list[Utterance]) -> dict[str, float]:
    """With the verdicts of ONNX Runtime on the CPU."""
    plain = replace(settings, backend="onnx", device="cpu")
    pairs = list(zip(*(load_moderator(s).judge(lines, 0) for s in (settings, plain)), strict=True))
    differ = sum((a.action, a.offences) != (b.action, b.offences) for a, b in pairs)
    gaps = [abs(a.toxicity - b.toxicity) for a, b in pairs]
    return {
        "other verdicts in 1,000": 1000 * differ / len(pairs),
        "largest gap in toxicity": max(gaps),
    }


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--lines", default=20_000)
@click.option("--runs", default=3)
@model_options
def main(data: Path, lines: int, runs: int, moderator: ModeratorSettings) -> None:
    """Score lines without context, so that both sides read the same."""
    events = interleaved(data)
    texts = [row.text for row in written() if row.language != "en"]
    loads = {
        "Dota 2": events,
        "19 other languages": [events[0] | {"text": text} for text in texts],
    }
    report = Report()
    try:
        bundle = load_bundle(moderator.model)
        pipeline = pipeline_of(bundle, moderator.device)
        for name, load in loads.items():
            said = [Utterance(parse_event(e), ()) for e in load[:: max(1, len(load) // lines)]]
            for _ in range(runs):
                rates = {
                    "scorer": ours(moderator, said),
                    "pipeline": piped(pipeline, said, 1),
                    "pipeline in batches of 64": piped(pipeline, said, 64),
                }
                report.add(name, {f"{subject}, lines/s": rate for subject, rate in rates.items()})
            if moderator.backend != "onnx":
                report.add(name, agreement(moderator, said[::4]))
    except UserError as error:
        raise click.ClickException(str(error)) from None
    click.echo(report.table())


if __name__ == "__main__":
    main()
