"""`moderate` beside its peers, in messages a second on every core."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.chat import Fields
from stream_app.training.corpora import CORPORA
from stream_app.training.experiments.peers import tfidf_model

# toxic-bert would take many minutes over the whole log, so it gets an even sample.
_BERT_LINES = 2000


def moderate(events: list[Fields], folder: Path, *options: str) -> Callable[[], float]:
    """The whole command, from starting Python to the last verdict."""
    log = folder / f"chat-{len(events)}.jsonl"
    log.write_text("".join(json.dumps(event) + "\n" for event in events))

    def run() -> float:
        started = perf_counter()
        with (folder / "verdicts.jsonl").open("wb") as verdicts:
            command = [sys.executable, "-m", "stream_app", "moderate", str(log), *options]
            subprocess.run(command, stdout=verdicts, stderr=subprocess.DEVNULL, check=True)
        return len(events) / (perf_counter() - started)

    return run


def bare_import() -> float:
    """Seconds to start Python and import ONNX Runtime, which `moderate` cannot undercut."""
    started = perf_counter()
    subprocess.run([sys.executable, "-c", "import onnxruntime"], check=True)
    return perf_counter() - started


def tf_idf(events: list[Fields], data: Path) -> Callable[[], float]:
    """Prediction alone, on texts that are in memory."""
    corpora = ("conda", "paper_dota", "lol", "gametox")
    lines = [line for name in corpora for line in CORPORA[name](data) if line.toxic is not None]
    model = tfidf_model()
    model.fit([line.event.text for line in lines], [line.toxic for line in lines])
    texts = [event["text"] for event in events]

    def run() -> float:
        started = perf_counter()
        model.predict_proba(texts)
        return len(texts) / (perf_counter() - started)

    return run


def toxic_bert(events: list[Fields]) -> Callable[[], float]:
    """Prediction alone, in float32 and length-sorted batches of 64."""
    tokenizer = AutoTokenizer.from_pretrained("unitary/toxic-bert")
    model = AutoModelForSequenceClassification.from_pretrained("unitary/toxic-bert").eval()
    texts = [event["text"] for event in events[:: max(1, len(events) // _BERT_LINES)]]

    @torch.inference_mode()
    def run() -> float:
        started = perf_counter()
        tokens = sorted(tokenizer(texts, truncation=True)["input_ids"], key=len)
        for start in range(0, len(tokens), 64):
            model(**tokenizer.pad({"input_ids": tokens[start : start + 64]}, return_tensors="pt"))
        return len(texts) / (perf_counter() - started)

    return run
