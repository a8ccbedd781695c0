"""The second process of a worker that runs both roles. Neither outlives the other."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from stream_app.contract.errors import UserError
from stream_app.kafka.faust.fatal import die

T = TypeVar("T")

# When cores are short, verdicts come first.
_NICENESS = 5


class Sibling(Generic[T]):
    """A fork that waits for `start`. Make it before any model is loaded or thread runs."""

    def __init__(self, name: str, run: Callable[[T], None]) -> None:
        self._name = name
        self._pipe, theirs = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            self._pipe.close()
            _serve(run, theirs)
        theirs.close()

    def start(self, argument: T) -> None:
        with suppress(ConnectionError):  # `follow` reports its end.
            self._pipe.send(argument)

    async def follow(self, stopping: asyncio.Event) -> None:
        """Stop it with this process, and this process with it. Returns when it has ended."""

        async def pass_on() -> None:
            await stopping.wait()
            os.kill(self._pid, signal.SIGTERM)

        passing = asyncio.create_task(pass_on())
        while not (ended := os.waitpid(self._pid, os.WNOHANG))[0]:
            await asyncio.sleep(0.1)
        passing.cancel()
        status = os.waitstatus_to_exitcode(ended[1])
        # It has no handler for the signal until it has started.
        if status and not (stopping.is_set() and status == -signal.SIGTERM):
            die(UserError(f"its {self._name} process ended with status {status}"))
        stopping.set()


def _serve(run: Callable[[T], None], parent: Connection) -> None:
    def end_with_parent() -> None:
        # The pipe closes however the parent ends, kill -9 included.
        parent.poll(None)
        os._exit(1)

    try:
        argument = parent.recv()
    except (EOFError, KeyboardInterrupt):
        os._exit(0)
    try:
        threading.Thread(target=end_with_parent, daemon=True).start()
        os.nice(_NICENESS)
        run(argument)
    except BaseException as error:
        die(error)
    os._exit(0)
