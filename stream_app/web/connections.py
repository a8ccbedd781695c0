"""Closing connections that ask nothing, before they use up the worker's open files."""

import asyncio
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from aiohttp import web

# For a new connection to send its headers, and for a request to send its body.
REQUEST_SECONDS = 10
# Between requests. Longer than the minute for which load balancers keep a connection.
_IDLE_SECONDS = 75


class Connections:
    def __init__(self) -> None:
        # The tables and Kafka's clients need the other half.
        self._most = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2
        # Those that the worker is waiting for, each with its deadline, the longest wait first.
        self._idle: dict[web.RequestHandler, float] = {}

    def accepted(self, connection: web.RequestHandler) -> web.RequestHandler:
        if len(self._idle) >= self._most:
            self._close(next(iter(self._idle)))
        self._idle[connection] = monotonic() + REQUEST_SECONDS
        return connection

    @contextmanager
    def answering(self, connection: web.RequestHandler) -> Iterator[None]:
        """Around the work on a request that has come whole."""
        self._idle.pop(connection, None)
        try:
            yield
        finally:
            self._idle[connection] = monotonic() + _IDLE_SECONDS

    async def sweep(self) -> None:
        while True:
            # Listed before the wait, since one that was only just accepted is not yet connected.
            waiting = list(self._idle)
            await asyncio.sleep(REQUEST_SECONDS / 10)
            for connection in self._idle.keys() & waiting:
                if self._idle[connection] < monotonic() or not connection.connected:
                    self._close(connection)

    def _close(self, connection: web.RequestHandler) -> None:
        del self._idle[connection]
        connection.force_close()


CONNECTIONS = web.AppKey("connections", Connections)
