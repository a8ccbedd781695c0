"""Serving the application on a worker's event loop."""

import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from stream_app.contract.errors import UserError
from stream_app.web.app import create_app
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
    runner = web.AppRunner(
        create_app(roles, settings), access_log=None, logger=log, shutdown_timeout=2
    )
    await runner.setup()
    try:
        try:
            if listener:
                await web.SockSite(runner, listener, backlog=1024).start()
            else:
                await web.TCPSite(runner, settings.host, settings.port, backlog=1024).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UserError(
                f"Cannot listen on {settings.host}:{settings.port} ({cause}). "
                "Choose another --port or --host."
            ) from None
        yield
    finally:
        await runner.cleanup()
