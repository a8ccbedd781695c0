"""Routes for orchestrators and Prometheus. They hold no chat and no ids, and need no token."""

from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from stream_app.contract.worker import UnavailableError
from stream_app.web.call import Call


class Status(TypedDict):
    status: Literal["ok"]


async def healthz(call: Call) -> Status:
    """Whether this worker is making progress."""
    return _status(call.worker.health())


async def readyz(call: Call) -> Status:
    """Whether its topics exist and its tables are recovered."""
    return _status(call.worker.readiness())


async def metrics(call: Call) -> web.StreamResponse:
    """This worker's Prometheus metrics."""
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=call.worker.metrics(), headers=headers)


def _status(problem: str | None) -> Status:
    if problem:
        raise UnavailableError(problem)
    return {"status": "ok"}
