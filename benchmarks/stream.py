"""Workers on a real broker that shares their cores."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter, sleep

from prometheus_client.parser import text_string_to_metric_families

from benchmarks import flood, queue, ways
from benchmarks.chat import Fields, at_once, multiplied
from benchmarks.history import History, history
from benchmarks.latency import through_http, through_kafka
from benchmarks.quix import Quix
from stream_app.clock import now_ms
from stream_app.kafka.settings import DEFAULT_PARTITIONS
from tests.support.cluster import Deployment, Worker, eventually
from tests.support.registry import mock_registry

Figures = dict[str, float]

_SECONDS = 9
_LONG = 1800
# Few enough for the model's caches, so that storing millions takes minutes.
_HISTORY_TEXTS = 30_000
_FASTEST_RATE = 30_000


def metric(worker: Worker, name: str) -> float:
    families = text_string_to_metric_families(worker.ask("/metrics"))
    return sum(s.value for family in families for s in family.samples if s.name == name)


def peak_megabytes(worker: Worker) -> Figures:
    """Each process's highest resident size."""
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in worker.processes())
    peaks = (int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6 for status in statuses)
    return dict(zip(("judging's peak MB", "the ledger's peak MB"), peaks, strict=True))


def cpu_seconds(worker: Worker) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in worker.processes())


def bytes_in(folders: Iterable[Path]) -> int:
    return sum(file.stat().st_blocks * 512 for folder in folders for file in folder.rglob("*"))


class Bench:
    def __init__(self, brokers: str, broker_dir: Path, folder: Path, events: list[Fields]) -> None:
        self._brokers = brokers
        self._broker_dir = broker_dir
        self._folder = folder
        self._events = events

    @contextmanager
    def _deployment(self, partitions: int = DEFAULT_PARTITIONS) -> Iterator[Deployment]:
        with Deployment(self._brokers, self._folder, partitions=partitions) as deployment:
            deployment.create_topic(deployment.chat, partitions)
            yield deployment

    def _drain(self, deployment: Deployment, count: int) -> tuple[Worker, Figures]:
        """From a new worker's readiness until it has counted the whole backlog."""
        worker = deployment.start_worker(faulty=False)
        started, cpu = perf_counter(), cpu_seconds(worker)
        # The worker is ready a little after it begins, so the clock starts at this many verdicts.
        before = metric(worker, "matchwarden_verdicts_total")
        while (left := count - metric(worker, "matchwarden_verdicts_total")) > 0:
            # Each look costs the worker, so look often only near the end.
            sleep(min(1, 0.05 + left / _FASTEST_RATE))
        judged_at, verdicts = now_ms(), deployment.ends(deployment.topic("verdicts"))
        # The lag is as of the last fetch, so that must come after the last verdict.
        eventually(lambda: worker.propensity("anyone")["as_of"] >= judged_at, "a fetch", _LONG)
        eventually(lambda: metric(worker, "matchwarden_lag_records") == 0, "the counts", _LONG)
        seconds = perf_counter() - started
        cpu = cpu_seconds(worker) - cpu
        assert sum(verdicts.values()) == count
        return worker, {
            "messages/s": (count - before) / seconds,
            "CPU µs/message": cpu / (count - before) * 1e6,
            **peak_megabytes(worker),
        }

    def backlog(self) -> Figures:
        with self._deployment() as deployment:
            deployment.publish(self._events)
            worker, figures = self._drain(deployment, len(self._events))
            figures |= self._topic_bytes(deployment, len(self._events))
            return {**figures, "idle % of a core": self._idle(worker)}

    def many_matches(self, times: int) -> Figures:
        with self._deployment() as deployment:
            deployment.publish(at_once(self._events, times))
            return self._drain(deployment, times * len(self._events))[1]

    def _topic_bytes(self, deployment: Deployment, messages: int) -> Figures:
        """What the broker holds of each, less any that it has compacted already."""
        names = ("admitted", "verdicts", "judging-changelog", "ledger-changelog")
        folders = {name: self._broker_dir.rglob(f"{deployment.topic(name)}-*") for name in names}
        return {f"{name} bytes/message": bytes_in(of) / messages for name, of in folders.items()}

    def _idle(self, worker: Worker) -> float:
        sleep(2)
        started, cpu = perf_counter(), cpu_seconds(worker)
        sleep(5)
        return (cpu_seconds(worker) - cpu) / (perf_counter() - started) * 100

    def scale(self, times: int) -> Figures:
        """A backlog with a player for every message, then a ranking under load, then recovery."""
        count = times * len(self._events)
        with self._deployment() as deployment:
            deployment.publish(multiplied(self._events, times))
            worker, figures = self._drain(deployment, count)
            figures["table bytes/message"] = bytes_in([worker.data_dir]) / count
            with ThreadPoolExecutor() as pool:
                ranking = pool.submit(self._time_ranking, worker)
                during = through_kafka(deployment, self._events[: 1000 * _SECONDS], 1000)
            figures |= {"ranking s": ranking.result(), "p50 ms while ranking": during["p50"]}
            figures |= peak_megabytes(worker)
            for name, wipe in (("restart s", False), ("recovery from Kafka s", True)):
                worker.stop()
                worker.kill(wipe=wipe)
                started = perf_counter()
                worker.start(faulty=False, wait=False)
                eventually(lambda: worker.request("/readyz")[0] == 200, "recovery", _LONG)
                figures[name] = perf_counter() - started
            return figures

    def history(self, messages: int, *, upkeep: bool) -> Iterator[tuple[str, Figures]]:
        texts = [event["text"] for event in self._events]
        with self._deployment() as deployment:
            deployment.publish(history(texts[:_HISTORY_TEXTS], messages))
            worker, figures = self._drain(deployment, messages)
            # Stopping writes out what RocksDB still holds in memory.
            worker.stop()
            figures["disk bytes/message"] = bytes_in([worker.data_dir]) / messages
            yield "loading", figures | self._topic_bytes(deployment, messages)
            steps = History(deployment, worker.start(), texts, self._broker_dir)
            yield from steps.pauses()
            yield from steps.upkeep() if upkeep else ()

    def floods(self) -> Iterator[tuple[str, Figures]]:
        texts = [event["text"] for event in self._events]
        for name, senders in (("one sender", 1), ("a new sender each", 1000), ("a trial", 0)):
            with self._deployment() as deployment:
                worker = deployment.start_worker(faulty=False)
                strike = (
                    partial(flood.flood, senders=senders)
                    if senders
                    else partial(flood.trials, worker=worker)
                )
                yield name, strike(deployment, texts=texts)

    def queue(self) -> Iterator[tuple[str, Figures]]:
        for cases in queue.SIZES:
            with self._deployment() as deployment:
                worker = deployment.start_worker(faulty=False)
                queue.fill(deployment, [event["text"] for event in self._events], cases)
                deployment.settle(_LONG)
                for name, figures in queue.answers(worker):
                    yield f"{cases:,} cases, {name}", figures

    def _time_ranking(self, worker: Worker) -> float:
        started = perf_counter()
        worker.ask("/v1/propensity?min_messages=1")
        return perf_counter() - started

    def two_workers(self) -> Figures:
        with self._deployment() as deployment:
            workers = [deployment.start_worker(faulty=False) for _ in range(2)]
            deployment.publish(self._events)
            deployment.settle(_LONG)
            judged = [metric(worker, "matchwarden_verdicts_total") for worker in workers]
            owned = [len(worker.owned(deployment.topic("admitted"))) for worker in workers]
            return {
                "first's partitions": owned[0],
                "second's partitions": owned[1],
                "first's % of verdicts": 100 * judged[0] / sum(judged),
            }

    def _loads(self, rates: Iterable[int]) -> Iterator[tuple[int, list[Fields]]]:
        """Lines that the worker has not seen, for each rate in turn."""
        lines = ({**e, "message_id": f"{n}"} for n, e in enumerate(self._copies()))
        for rate in rates:
            yield rate, list(islice(lines, rate * _SECONDS))

    def _copies(self) -> Iterator[Fields]:
        yield from self._events
        yield from islice(multiplied(self._events, 10), len(self._events), None)

    def peer_backlog(self, peer: Quix) -> Figures:
        with self._deployment() as deployment:
            return {"messages/s": peer.backlog(deployment, self._events)}

    def latencies(self, rates: Iterable[int], peer: Quix) -> Iterator[tuple[str, Figures]]:
        """The peer and a worker in turns, so that a slow minute of the machine falls on both."""
        with (
            self._deployment() as theirs,
            self._deployment() as ours,
            peer.running(theirs, self._events[-1]),
        ):
            ours.start_worker(faulty=False)
            for rate, load in self._loads(rates):
                for subject, deployment in (("Quix Streams", theirs), ("worker", ours)):
                    yield f"{subject} at {rate}/s, ms", through_kafka(deployment, load, rate)

    def layouts(self, rate: int) -> Iterator[tuple[str, Figures]]:
        """The same load on more workers, and on more partitions."""
        for workers, partitions in ((1, DEFAULT_PARTITIONS), (2, DEFAULT_PARTITIONS), (1, 48)):
            with self._deployment(partitions) as deployment:
                for _ in range(workers):
                    deployment.start_worker(faulty=False)
                deployment.settle()
                figures = through_kafka(deployment, self._events[: rate * _SECONDS], rate)
                yield f"{workers} workers, {partitions} partitions, at {rate}/s, ms", figures

    def ways(self, lines: list[Fields]) -> Iterator[tuple[str, Figures]]:
        with mock_registry() as registry, self._deployment() as deployment:
            worker = deployment.start_worker("--schema-registry", registry.url, faulty=False)
            yield from ways.served(deployment, worker, registry.url, lines)

    def http_latency(self, rate: int) -> Figures:
        with self._deployment() as deployment:
            worker = deployment.start_worker(faulty=False)
            return asyncio.run(through_http(worker.url, self._events[: rate * _SECONDS], rate))
