"""Judging a log on several cores. A match stays with one job, which holds its context."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain, permutations
from typing import Any
from zlib import crc32

import msgspec

from stream_app.chatlogs.contexts import contexts
from stream_app.chatlogs.fork import Fork
from stream_app.clock import now_ms
from stream_app.contract.events import Event, parse_event
from stream_app.contract.utterances import Utterance
from stream_app.moderation.moderator import Moderator
from stream_app.text.escaping import json_line

_Write = Callable[[list[bytes]], None]
# Batches under way, so that a job with a light share of one can start on the next.
_AHEAD = 3
# Passing on fewer lines would cost more than it evens out, since their contexts are read again.
_LEAST_LENT = 512


class _Work:
    """What a job can be asked for. Events and verdicts are JSON."""

    def __init__(self, moderator: Moderator, next_utterance: Callable[[Event], Utterance]) -> None:
        self._moderator, self._next_utterance = moderator, next_utterance

    def own(self, events: list[bytes]) -> list[bytes]:
        return self._verdicts(self._placed(events))

    def lend(self, events: list[bytes]) -> bytes:
        """With their contexts, for another job to judge."""
        return pickle.dumps(self._placed(events))

    def borrowed(self, lent: bytes) -> list[bytes]:
        return self._verdicts(pickle.loads(lent))

    def _placed(self, events: list[bytes]) -> list[Utterance]:
        return [self._next_utterance(parse_event(event)) for event in events]

    def _verdicts(self, utterances: list[Utterance]) -> list[bytes]:
        return list(map(json_line, self._moderator.judge(utterances, now_ms())))


class _Job:
    """Does its tasks in the order in which they were given."""

    def __init__(self, run: Callable[..., Any]) -> None:
        self._run = run
        self.thread = ThreadPoolExecutor(1)

    def start(self, task: Callable[..., Any], events: list[Event]) -> Future[Any]:
        return self.thread.submit(self._run, task, list(map(msgspec.json.encode, events)))

    def borrow(self, lent: Future[bytes]) -> Future[list[bytes]]:
        return self.thread.submit(lambda: self._run(_Work.borrowed, lent.result()))


class Jobs:
    """Takes batches of events, and hands `write` their verdicts in the same order."""

    def __init__(self, jobs: Sequence[_Job], write: _Write) -> None:
        self._jobs = jobs
        self._write = write
        # Of each batch: the places of each part's events, and its verdicts.
        self._pending: deque[list[tuple[list[int], Future[list[bytes]]]]] = deque()

    def submit(self, events: list[Event]) -> None:
        jobs, parts = self._jobs, []
        shares: dict[_Job, list[int]] = {job: [] for job in jobs}
        for place, event in enumerate(events):
            shares[jobs[crc32(event.match_id.encode()) % len(jobs)]].append(place)
        # A log of one busy lobby would otherwise leave all cores but one idle.
        surplus = {job: len(share) - len(events) // len(jobs) for job, share in shares.items()}
        for busy, idle in permutations(jobs, 2):
            if (count := min(surplus[busy], -surplus[idle])) >= _LEAST_LENT:
                places, shares[busy] = shares[busy][:count], shares[busy][count:]
                lent = busy.start(_Work.lend, [events[at] for at in places])
                parts.append((places, idle.borrow(lent)))
                surplus[busy] -= count
                surplus[idle] += count
        for job, places in shares.items():
            parts.append((places, job.start(_Work.own, [events[at] for at in places])))
        self._pending.append(parts)
        self.drain(_AHEAD)

    def drain(self, leave: int = 0) -> None:
        while len(self._pending) > leave:
            parts = self._pending.popleft()
            try:
                placed = (zip(places, future.result(), strict=True) for places, future in parts)
                self._write([verdict for _, verdict in sorted(chain.from_iterable(placed))])
            except BaseException:
                self._pending.clear()  # Later verdicts would leave a gap in the output.
                raise


@contextmanager
def start_jobs(moderator: Moderator, count: int, write: _Write) -> Iterator[Jobs]:
    opening = partial(_working, moderator)
    with ExitStack() as stack:
        if count == 1:
            runs = [stack.enter_context(opening())]
        else:
            runs = [stack.enter_context(closing(Fork(opening))) for _ in range(count)]
        jobs = list(map(_Job, runs))
        for job in jobs:
            stack.callback(job.thread.shutdown, cancel_futures=True)
        yield Jobs(jobs, write)


@contextmanager
def _working(moderator: Moderator) -> Iterator[Callable[..., Any]]:
    with contexts(moderator.policy) as next_utterance:
        work = _Work(moderator, next_utterance)
        yield lambda task, argument: task(work, argument)
