"""Judging a log on several cores. A match stays with one job, which holds its context."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from zlib import crc32

from stream_app.clock import now_ms
from stream_app.domain.errors import UserError
from stream_app.domain.escaping import json_line
from stream_app.domain.events import Event, parse_event
from stream_app.inference.moderator import Moderator
from stream_app.offline.moderation import contexts

# From events to their verdicts, as lines of JSON.
_Judge = Callable[[list[Event]], list[bytes]]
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
        shares: list[list[Event]] = [[] for _ in self._judges]
        for owner, event in zip(owners, events, strict=True):
            shares[owner].append(event)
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
    """Several jobs are forks of this process, which share its model's memory."""
    with ExitStack() as stack:
        if count == 1:
            judges = [stack.enter_context(_in_process(moderator))]
        else:
            pipes: list[Connection] = []
            judges = [stack.enter_context(_forked(moderator, pipes)) for _ in range(count)]
        threads = [ThreadPoolExecutor(1) for _ in judges]
        for thread in threads:
            stack.callback(thread.shutdown, cancel_futures=True)
        yield Jobs(list(zip(threads, judges, strict=True)), write)


@contextmanager
def _in_process(moderator: Moderator) -> Iterator[_Judge]:
    with contexts() as admit:
        yield lambda events: [
            json_line(verdict) for verdict in moderator.judge(list(map(admit, events)), now_ms())
        ]


@contextmanager
def _forked(moderator: Moderator, pipes: list[Connection]) -> Iterator[_Judge]:
    ours, theirs = multiprocessing.Pipe()
    pipes.append(ours)
    fork = multiprocessing.get_context("fork")
    process = fork.Process(target=_serve, args=(moderator, theirs, pipes))
    process.start()
    theirs.close()

    def judge(events: list[Event]) -> list[bytes]:
        try:
            ours.send([vars(event) for event in events])  # Far quicker to pickle than models.
            answer: list[bytes] | str = ours.recv()
        except (EOFError, OSError):
            raise UserError("a judging process ended early: try --jobs 1") from None
        if isinstance(answer, str):
            raise UserError(answer)
        return answer

    try:
        yield judge
    finally:
        process.kill()
        process.join()
        ours.close()


def _serve(moderator: Moderator, parent: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # With these open it would not see the parent die.
    for pipe in inherited:
        pipe.close()
    with suppress(EOFError, ConnectionError):
        try:
            with _in_process(moderator) as judge:
                while True:
                    parent.send(judge(list(map(parse_event, parent.recv()))))
        except UserError as error:
            parent.send(str(error))
