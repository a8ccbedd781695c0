"""Using more cores through forks of this process, which share its model's memory."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from multiprocessing.connection import Connection
from typing import Any, ClassVar

from stream_app.contract.errors import UserError


class Fork:
    """Calls the function that `opening` yields. Make it before any thread starts.

    It ends when it is closed, or when this process ends in any way.
    """

    _pipes: ClassVar[list[Connection]] = []

    def __init__(self, opening: Callable[[], AbstractContextManager[Callable[..., Any]]]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._pipes.append(self._pipe)
        self._pid = os.fork()
        if not self._pid:
            try:
                self._serve(opening, theirs)
            finally:
                os._exit(0)
        theirs.close()

    def __call__(self, *arguments: Any) -> Any:
        try:
            self._pipe.send(arguments)
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            raise UserError("a judging process ended early, perhaps for lack of memory") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._pipe.close()

    def _serve(
        self, opening: Callable[[], AbstractContextManager[Any]], parent: Connection
    ) -> None:
        # A signal to the whole group leaves the parent time to finish its batch.
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, signal.SIG_IGN)
        # With these open it would not see the parent die.
        for pipe in self._pipes:
            pipe.close()
        # A collection would write to every shared page.
        gc.freeze()
        while True:
            try:
                with opening() as function:
                    while True:
                        parent.send((function(*parent.recv()), None))
            except (EOFError, ConnectionError):
                return
            except Exception as error:
                parent.send((None, error))
