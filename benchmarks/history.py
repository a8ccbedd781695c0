"""What stored history costs: disk, and the pauses when workers come and go."""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from statistics import quantiles
from time import perf_counter, sleep

import confluent_kafka as ck
import orjson

from benchmarks.chat import Fields
from stream_app.clock import now_ms
from stream_app.contract.propensity import HOUR_MS
from tests.support.cluster import Deployment, Worker, eventually

PLAYERS = 5000
LOBBIES = 400
_SPAN_MS = 4 * 7 * 24 * HOUR_MS
_PROBES_A_SECOND = 200
_PATIENCE_SECONDS = 900
# Longer than the broker's cleaner rests.
_CLEANER_SECONDS = 20
_REPLACEMENTS = 3
_probes = count()


def history(texts: list[str], messages: int) -> Iterator[Fields]:
    """Real lines over the last four weeks. One in five is said outside its sender's own lobby."""
    chance, start = random.Random(1), now_ms() - _SPAN_MS
    for number in range(messages):
        player = chance.randrange(PLAYERS)
        lobby = player % LOBBIES if chance.random() < 0.8 else chance.randrange(LOBBIES)
        yield {
            **_line(str(number), player, lobby),
            "text": texts[number % len(texts)],
            "sent_at": start + number * _SPAN_MS // messages,
        }


def waits_during(
    deployment: Deployment, texts: list[str], action: Callable[[], object]
) -> dict[str, float]:
    """The waits for verdicts of steady chat in the lobbies, until a little after `action`."""
    topic, due, waits = deployment.topic("verdicts"), {}, []
    settings = {"group.id": "probes", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
    producer = deployment.producer(**{"linger.ms": 0})

    def act() -> float:
        sleep(2)
        started = perf_counter()
        action()
        seconds = perf_counter() - started
        sleep(3)
        return seconds

    with (
        closing(ck.Consumer(deployment.client | settings)) as consumer,
        ThreadPoolExecutor() as pool,
    ):
        consumer.assign([ck.TopicPartition(topic, *end) for end in deployment.ends(topic).items()])
        acting, last = pool.submit(act), perf_counter()
        while due or not acting.done():
            assert perf_counter() < last + _PATIENCE_SECONDS, "some lines got no verdict"
            while not acting.done() and last + 1 / _PROBES_A_SECOND < perf_counter():
                last, number = last + 1 / _PROBES_A_SECOND, next(_probes)
                line = _line(f"probe-{number}", number % PLAYERS, number % LOBBIES)
                line |= {"text": texts[number % len(texts)], "sent_at": now_ms()}
                producer.produce(deployment.chat, orjson.dumps(line), line["match_id"])
                due[line["message_id"]] = last
            message = consumer.poll(0.002)
            if message and (sent := due.pop(orjson.loads(message.value()).get("message_id"), None)):
                waits.append(perf_counter() - sent)
    p50, p90 = (1000 * quantiles(waits, n=10)[at] for at in (4, 8))
    return {"took s": acting.result(), "slowest s": max(waits), "p50 ms": p50, "p90 ms": p90}


def erase(worker: Worker, player_id: str) -> None:
    erased_at = worker.ask(f"/v1/players/{player_id}", method="DELETE")["erased_at"]
    path = f"/v1/players/{player_id}/erasure?erased_at={erased_at}"
    eventually(lambda: worker.ask(path)["done"], path, _PATIENCE_SECONDS)


def _line(message_id: str, player: int, lobby: int) -> Fields:
    return {"message_id": message_id, "match_id": f"lobby-{lobby}", "player_id": f"player-{player}"}


class History:
    """The steps of the measurement, in order, on one deployment that has counted its history."""

    def __init__(
        self, deployment: Deployment, worker: Worker, texts: list[str], broker_dir: Path
    ) -> None:
        self._deployment = deployment
        self._worker = worker
        self._texts = texts
        self._broker_dir = broker_dir

    def pauses(self) -> Iterator[tuple[str, dict[str, float]]]:
        worker, second = self._worker, self._deployment.worker()
        yield "a worker joins", self._during(lambda: self._ready(second.start(wait=False)))
        yield "it leaves", self._during(second.stop)
        for how, end in (("stopped", worker.stop), ("killed", worker.kill)) * _REPLACEMENTS:
            yield f"an empty worker replaces a {how} one", self._during(partial(self._replace, end))

    def upkeep(self) -> Iterator[tuple[str, dict[str, float]]]:
        yield "the ledger, uncompacted", self._rebuild()
        self._compact()
        yield "the ledger, compacted", self._rebuild()
        yield "no fault", self._during(lambda: sleep(5))
        yield "an erasure", self._during(lambda: erase(self._worker, "player-7"))
        yield "200 erasures", self._during(self._erase_many)
        yield "everything expires", self._during(self._expire)

    def _during(self, action: Callable[[], object]) -> dict[str, float]:
        return waits_during(self._deployment, self._texts, action)

    def _ready(self, worker: Worker, path: str = "/readyz") -> None:
        eventually(lambda: worker.request(path)[0] == 200, path, _PATIENCE_SECONDS)

    def _replace(self, end: Callable[[], object]) -> None:
        end()
        self._worker.kill(wipe=True)
        self._ready(self._worker.start(wait=False), "/readyz/judging")

    def _rebuild(self) -> dict[str, float]:
        """From starting a worker with no disk until its ledger answers."""
        self._worker.stop()
        self._worker.kill(wipe=True)
        started = perf_counter()
        self._ready(self._worker.start(wait=False), "/readyz/ledger")
        return {
            "rebuilt s": perf_counter() - started,
            "changelog MB": self._changelog_bytes() / 1e6,
        }

    def _changelog_bytes(self) -> int:
        folders = self._broker_dir.rglob(f"{self._deployment.topic('ledger-changelog')}-*")
        with suppress(FileNotFoundError):  # The cleaner has just replaced a segment.
            return sum(file.stat().st_size for folder in folders for file in folder.glob("*.log"))
        return self._changelog_bytes()

    def _compact(self) -> None:
        """As Kafka does by itself once a day's segment has closed."""
        topic = self._deployment.topic("ledger-changelog")
        self._deployment.configure(topic, {"segment.ms": 1000, "min.cleanable.dirty.ratio": 0})
        before = self._changelog_bytes()
        self._during(lambda: None)
        self._deployment.configure(topic, {"segment.ms": 24 * HOUR_MS})
        eventually(lambda: self._changelog_bytes() < before * 0.9, "compaction", _PATIENCE_SECONDS)
        while (size := self._changelog_bytes()) != before:
            before = size
            sleep(_CLEANER_SECONDS)

    def _erase_many(self) -> None:
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(partial(erase, self._worker), (f"player-{n}" for n in range(100, 300))))

    def _expire(self) -> None:
        """All of the history arrived within an hour or so, and so it is one hour's expiry."""
        self._worker.inject("six-weeks-pass")
        self._worker.wait_for("six-weeks-pass")
        while self._worker.ask("/v1/propensity/summary?weeks_ago=2")["messages"]:
            sleep(2)
