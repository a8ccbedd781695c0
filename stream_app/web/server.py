"""Serving the application on a worker's event loop."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from aiohttp import web

from stream_app.contract.errors import UserError
from stream_app.web.app import create_app
from stream_app.web.connections import CONNECTIONS
from stream_app.web.roles import Roles
from stream_app.web.settings import WebSettings


def _without_details(record: logging.LogRecord) -> bool:
    record.exc_info = None
    return True


# aiohttp's errors quote the bytes of a malformed request, which may be chat or a token.
log = logging.getLogger(__name__)
log.addFilter(_without_details)


@asynccontextmanager
async def serving(
    roles: Roles, settings: WebSettings, listener: socket.socket | None = None
) -> AsyncIterator[None]:
    """Listen until the block ends. There is no access log, since paths hold players' ids."""
    app, loop = create_app(roles, settings), asyncio.get_running_loop()
    runner = web.AppRunner(
        app, access_log=None, logger=log, shutdown_timeout=2, handler_cancellation=True
    )
    await runner.setup()

    def accept() -> web.RequestHandler:
        assert runner.server
        return app[CONNECTIONS].accepted(runner.server())

    address: dict[str, Any] = {"host": settings.host, "port": settings.port}
    async with AsyncExitStack() as stack:
        stack.push_async_callback(runner.cleanup)
        try:
            server = await loop.create_server(
                accept, backlog=1024, **({"sock": listener} if listener else address)
            )
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UserError(
                f"Cannot listen on {settings.host}:{settings.port} ({cause}). "
                "Choose another --port or --host."
            ) from None
        stack.callback(server.close)
        stack.callback(loop.create_task(app[CONNECTIONS].sweep()).cancel)
        yield
