"""Each way in, on a small input and on one ten times as large, in microseconds an item."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from benchmarks.chat import Fields
from matchwarden import Moderator
from stream_app.training.examples.foreign import harmless
from tests.support.cluster import Deployment, Worker

Timings = Iterator[tuple[str, dict[str, float]]]

_BLOCKS = 20
_LANGUAGE_LINES = 1000
_BATCH = 100


def _timed(run: Callable[[Any], object], items: Sequence[Any], small: int) -> dict[str, float]:
    """Ten small inputs, and one as large as all ten.

    They take blocks of the items in turns, since some stretches of chat cost twice as much as
    others. The large one runs in the middle, so that both find the caches about as full.
    """
    blocks = [items[start : start + small] for start in range(0, _BLOCKS * small, small)]
    smalls, large = blocks[::2], list(chain.from_iterable(blocks[1::2]))
    seconds = dict.fromkeys((small, len(large)), 0.0)
    for part in (*smalls[:5], large, *smalls[5:]):
        started = perf_counter()
        run(part)
        seconds[len(part)] += perf_counter() - started
    return {f"µs each of {size:,}": total / len(large) * 1e6 for size, total in seconds.items()}


def in_python(lines: list[Fields], data: Path, folder: Path) -> Timings:
    distinct = list(dict.fromkeys(line["text"] for line in lines))
    lobby = [
        line | {"match_id": "lobby", "player_id": str(at % 5000)} for at, line in enumerate(lines)
    ]
    terms = folder / "terms.toml"
    terms.write_text(f"[terms]\ndeny = {[f'zq{number}x' for number in range(10_000)]}")
    yield "Python, Twitch chat", _timed(Moderator().moderate, lines, 2000)
    yield "Python, lines that never repeat", _timed(Moderator().moderate, distinct, 2000)
    yield "Python, a lobby of 5,000", _timed(Moderator().moderate, lobby, 2000)
    yield "Python, 10,000 denied terms", _timed(Moderator(terms).moderate, lines, 2000)
    words = dict.fromkeys(word for text in distinct for word in text.split())
    names = [word for word in words if word.isalnum() and 5 < len(word) < 20]
    yield "Python, names", _timed(Moderator().names, names, 100)
    moderator = Moderator()
    for language, rows in groupby(harmless(data), lambda row: row.language):
        texts = [row.text for row in islice(rows, _LANGUAGE_LINES)]
        yield f"Python, {language}", _timed(moderator.moderate, texts, len(texts) // _BLOCKS)


def from_files(lines: list[Fields], folder: Path) -> Timings:
    """Whole commands, with their start-up."""

    def run(command: str, save: str, part: list[Fields]) -> None:
        log = folder / f"log.{save}"
        # Any labels will do, since only the time counts.
        frame = pd.DataFrame(part).assign(label=[int(at % 9 == 0) for at in range(len(part))])
        getattr(frame, f"to_{save}")(log, index=False)
        arguments = [sys.executable, "-m", "stream_app", command, log]
        if command == "finetune":
            out, work = folder / "tuned", folder / "tuning"
            arguments[3:] = ["train", command, "--log", log, "--out", out, "--work", work]
            arguments += ["--set", "keep_worse=true"]
        subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)

    for command, save in (("moderate", "csv"), ("moderate", "parquet"), ("evaluate", "csv")):
        yield f"{command}, {save}", _timed(partial(run, command, save), lines, 3000)
    yield "finetune, csv", _timed(partial(run, "finetune", "csv"), lines, 1000)


def served(deployment: Deployment, worker: Worker, registry: str, lines: list[Fields]) -> Timings:
    """One request at a time. Every way gets lines that the worker has not seen."""
    fresh = (line for line in lines if line["text"].strip())
    requests: dict[str, tuple[int, Callable[[list[Fields]], Fields]]] = {
        "/v1/moderate": (1, lambda part: part[0]),
        "/v1/moderate/batch": (_BATCH, lambda part: {"events": part}),
        "/v1/moderations": (_BATCH, lambda part: {"input": [each["text"] for each in part]}),
        "/v1alpha1/comments:analyze": (
            1,
            lambda part: {
                "comment": {"text": part[0]["text"]},
                "requestedAttributes": {"TOXICITY": {}},
            },
        ),
        "/v1/names": (1, lambda part: {"name": f"player{part[0]['message_id']}"}),
    }

    def ask(path: str, part: list[Fields]) -> None:
        size, body = requests[path]
        for start in range(0, len(part), size):
            status, answer = worker.request(path, body(part[start : start + size]))
            assert status == 200 or "LANGUAGE_NOT_SUPPORTED" in str(answer), answer

    for path, (size, _) in requests.items():
        small = max(50, 3 * size)
        yield (
            f"POST {path}",
            _timed(partial(ask, path), list(islice(fresh, _BLOCKS * small)), small),
        )

    def publish(records: list[bytes]) -> None:
        deployment.publish(records)
        deployment.settle()

    kinds = {name: "long" if name == "sent_at" else "string" for name in lines[0]}
    fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
    schema = json.dumps({"type": "record", "name": "Chat", "fields": fields})
    avro = AvroSerializer(SchemaRegistryClient({"url": registry}), schema)
    about = SerializationContext(deployment.chat, MessageField.VALUE)
    for name, encode in (("JSON", deployment.encode), ("Avro", lambda line: avro(line, about))):
        yield (
            f"Kafka, {name}",
            _timed(publish, list(map(encode, islice(fresh, _BLOCKS * 3000))), 3000),
        )
