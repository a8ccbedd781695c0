"""Judging a log on several cores. A match stays with one job, which holds its context."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from zlib import crc32

import msgspec

from stream_app.chatlogs.contexts import contexts
from stream_app.chatlogs.fork import Fork
from stream_app.clock import now_ms
from stream_app.contract.events import Event, parse_event
from stream_app.moderation.moderator import Moderator
from stream_app.text.escaping import json_line

# From events to their verdicts, both as JSON.
_Judge = Callable[[list[bytes]], list[bytes]]
_Write = Callable[[list[bytes]], None]
# Batches under way, so that a job with a light share of one can start on the next.
_AHEAD = 3


class Jobs:
    """Takes batches of events, and hands `write` their verdicts in the same order."""

    def __init__(self, judges: Sequence[tuple[ThreadPoolExecutor, _Judge]], write: _Write) -> None:
        self._judges = judges
        self._write = write
        self._pending: deque[tuple[list[int], list[Future[list[bytes]]]]] = deque()

    def submit(self, events: list[Event]) -> None:
        owners = [crc32(event.match_id.encode()) % len(self._judges) for event in events]
        shares: list[list[bytes]] = [[] for _ in self._judges]
        for owner, event in zip(owners, events, strict=True):
            shares[owner].append(msgspec.json.encode(event))
        futures = [
            thread.submit(judge, share)
            for (thread, judge), share in zip(self._judges, shares, strict=True)
        ]
        self._pending.append((owners, futures))
        self.drain(_AHEAD)

    def drain(self, leave: int = 0) -> None:
        while len(self._pending) > leave:
            owners, futures = self._pending.popleft()
            try:
                verdicts = [iter(future.result()) for future in futures]
                self._write([next(verdicts[owner]) for owner in owners])
            except BaseException:
                self._pending.clear()  # Later verdicts would leave a gap in the output.
                raise


@contextmanager
def start_jobs(moderator: Moderator, count: int, write: _Write) -> Iterator[Jobs]:
    opening = partial(_judging, moderator)
    with ExitStack() as stack:
        if count == 1:
            judges = [stack.enter_context(opening())]
        else:
            judges = [stack.enter_context(closing(Fork(opening))) for _ in range(count)]
        threads = [ThreadPoolExecutor(1) for _ in judges]
        for thread in threads:
            stack.callback(thread.shutdown, cancel_futures=True)
        yield Jobs(list(zip(threads, judges, strict=True)), write)


@contextmanager
def _judging(moderator: Moderator) -> Iterator[_Judge]:
    with contexts(moderator.policy) as next_utterance:

        def judge(events: list[bytes]) -> list[bytes]:
            utterances = [next_utterance(parse_event(event)) for event in events]
            return list(map(json_line, moderator.judge(utterances, now_ms())))

        yield judge
