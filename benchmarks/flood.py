"""What costly lines do to other matches."""

import random
from collections.abc import Callable
from functools import partial
from string import ascii_lowercase
from time import perf_counter, sleep

from benchmarks.history import waits_during
from stream_app.clock import now_ms
from stream_app.contract.events import MAX_TEXT
from tests.support.cluster import Deployment, Worker

_LINES_A_SECOND = 10
_SECONDS = 20
_chance = random.Random(1)
_letters = partial(_chance.choices, ascii_lowercase)
_WORDS: list[Callable[[], str]] = [
    lambda: "{}**{}*{} ".format(*_letters(k=3)),
    lambda: chr(_chance.randrange(0x4E00, 0x9FFF)),
    lambda: "".join(_chance.choices("abcdefghi1l0354!|", k=6)) + " ",
]


def costly_line(number: int) -> str:
    """Starred words, Chinese characters and leetspeak in turn. No word is in any cache."""
    return "".join(_WORDS[number % len(_WORDS)]() for _ in range(MAX_TEXT))[:MAX_TEXT]


def flood(deployment: Deployment, texts: list[str], senders: int) -> dict[str, float]:
    """The waits of ordinary chat. With many senders, none of them is past the rate limit."""
    lines = list(map(costly_line, range(_LINES_A_SECOND * _SECONDS)))

    def send() -> None:
        start = perf_counter()
        for number, text in enumerate(lines):
            sleep(max(0, start + number / _LINES_A_SECOND - perf_counter()))
            ids = dict.fromkeys(("match_id", "player_id"), f"flood-{number % senders}")
            deployment.publish([{**ids, "message_id": number, "text": text, "sent_at": now_ms()}])

    return waits_during(deployment, texts, send)


def trials(deployment: Deployment, worker: Worker, texts: list[str]) -> dict[str, float]:
    """The same waits, while the largest trial is judged."""
    lines = [{"player_id": number, "text": costly_line(3 * number)} for number in range(24)]
    return waits_during(deployment, texts, partial(worker.ask, "/v1/trials", {"lines": lines}))
