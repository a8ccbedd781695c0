"""How soon a moderator gets a page of a long queue."""

import random
from collections.abc import Iterator
from statistics import median
from time import perf_counter

from stream_app.clock import now_ms
from stream_app.kafka.settings import DEFAULT_PARTITIONS
from stream_app.kafka.topics import key_hash
from tests.support.cluster import Deployment, Worker
from tests.support.memory_worker import verdict

CASES = 100_000
_SHARES = {"hate": 60, "threat": 30, "self_harm_incitement": 9.9, "doxxing": 0.1}
_PAGE = "/v1/verdicts?state=pending&limit=50"
_QUESTIONS = {
    "the queue": _PAGE,
    "a common category": f"{_PAGE}&category=hate",
    "a rare category in one game": f"{_PAGE}&category=doxxing&game=game-3",
    "a match": f"{_PAGE}&match_id=lobby-7",
    "a rare category in a match": f"{_PAGE}&match_id=lobby-7&category=doxxing",
    "a message": "/v1/verdicts?message_id=4242",
    "the counts": "/v1/overview",
    "a standing": "/v1/players/player-7/standing",
    "a player's data": "/v1/players/player-7/data",
    "the daily trend": "/v1/propensity/daily",
    "a Parquet export": "/v1/propensity?format=parquet",
}


def fill(deployment: Deployment, texts: list[str]) -> None:
    """Made-up verdicts on real lines, each with a whole context, straight to the ledger."""
    chance, producer, start = random.Random(1), deployment.producer(), now_ms() - CASES
    for number in range(CASES):
        offences = chance.choices(list(_SHARES), list(_SHARES.values()))
        player, *others = (f"player-{chance.randrange(20_000)}" for _ in range(25))
        line = {"sent_at": start + number, "team": None, "channel": None}
        context = [
            line | {"message_id": f"{number}-{at}", "player_id": name, "text": chance.choice(texts)}
            for at, name in enumerate(others)
        ]
        ids = {"match_id": f"lobby-{number % 100}", "game": f"game-{number % 10}"}
        found = {"offences": offences, "review": True, "judged_at": start + number}
        record = verdict(player, number, True, context=context, **ids, **found)
        partition = key_hash(player) % DEFAULT_PARTITIONS
        producer.produce(deployment.topic("verdicts"), deployment.encode(record), player, partition)
        producer.poll(0)
    producer.flush()


def pages(worker: Worker) -> Iterator[tuple[str, dict[str, float]]]:
    for name, path in _QUESTIONS.items():
        times = []
        for _ in range(5):
            started = perf_counter()
            worker.ask(path)
            times.append(1000 * (perf_counter() - started))
        yield name, {"ms": median(times), "slowest ms": max(times)}
