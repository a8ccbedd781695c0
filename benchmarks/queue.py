"""How soon a moderator is answered when the queue is long."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from statistics import median
from time import perf_counter

from benchmarks.history import erase
from stream_app.clock import now_ms
from stream_app.kafka.settings import DEFAULT_PARTITIONS
from stream_app.kafka.topics import key_hash
from tests.support.cluster import Deployment, Worker
from tests.support.memory_worker import verdict

SIZES = (10_000, 100_000)
_CASES_A_PLAYER = 5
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
    "a ranking": "/v1/propensity?min_messages=1",
    "the daily trend": "/v1/propensity/daily",
    "a Parquet export": "/v1/propensity?format=parquet",
}


def fill(deployment: Deployment, texts: list[str], cases: int) -> None:
    """Made-up verdicts on real lines, each with a whole context, straight to the ledger."""
    chance, producer, start = random.Random(1), deployment.producer(), now_ms() - cases
    players = cases // _CASES_A_PLAYER
    for number in range(cases):
        offences = chance.choices(list(_SHARES), list(_SHARES.values()))
        player, *others = (f"player-{chance.randrange(players)}" for _ in range(25))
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


def answers(worker: Worker) -> Iterator[tuple[str, dict[str, float]]]:
    for name, path in _QUESTIONS.items():
        yield name, _timed(partial(worker.ask, path))
    players = count()
    yield "an erasure", _timed(lambda: erase(worker, f"player-{next(players)}"))


def _timed(request: Callable[[], object]) -> dict[str, float]:
    times = []
    for _ in range(5):
        started = perf_counter()
        request()
        times.append(1000 * (perf_counter() - started))
    return {"ms": median(times), "slowest ms": max(times)}
