"""Routes for orchestrators and Prometheus. They hold no chat and no ids, and need no token."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import aiohttp
from aiohttp import web
from prometheus_client import generate_latest
from typing_extensions import TypedDict

from stream_app.contract.roles import RoleName, UnavailableError
from stream_app.web.call import SESSION, Call
from stream_app.web.metrics import ERRORS, merged
from stream_app.web.replies import RefusedError, reason_of
from stream_app.web.roles import PATIENCE, Roles

_NOT_READY = b"# TYPE matchwarden_ready gauge\nmatchwarden_ready 0\n"


class Status(TypedDict):
    status: Literal["ok"]


async def healthz(call: Call[Roles]) -> Status:
    """Whether this worker is making progress."""
    roles = call.role
    return await _status(call, [role.health() for role in roles.own.values()], roles.beside)


async def readyz(call: Call[Roles]) -> Status:
    """Whether every role that this worker runs has recovered its table."""
    roles = call.role
    return await _status(call, [role.readiness() for role in roles.own.values()], roles.beside)


async def readyz_judging(call: Call[Roles]) -> Status:
    """Whether this worker can judge, whatever its ledger is doing."""
    return await _readiness(call, "judging")


async def readyz_ledger(call: Call[Roles]) -> Status:
    """Whether this worker's ledger has recovered its table."""
    return await _readiness(call, "ledger")


async def metrics(call: Call[Roles]) -> web.StreamResponse:
    """This worker's Prometheus metrics."""
    parts = [role.metrics() for role in call.role.own.values()]
    parts.append(generate_latest(call.request.app[ERRORS].registry))
    for name in call.role.beside:
        try:
            parts.append(await _ask_beside(call, name))
        except UnavailableError:
            parts.append(_NOT_READY)
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=merged(parts), headers=headers)


async def _readiness(call: Call[Roles], name: RoleName) -> Status:
    if name in call.role.own:
        return await _status(call, [call.role.own[name].readiness()], [])
    if name in call.role.beside:
        return await _status(call, [], [name])
    raise RefusedError(404, f"This worker does not run the {name} role.")


async def _status(
    call: Call[Roles], problems: Iterable[str | None], beside: Iterable[RoleName]
) -> Status:
    for problem in filter(None, problems):
        raise UnavailableError(problem)
    for name in beside:
        await _ask_beside(call, name)
    return {"status": "ok"}


async def _ask_beside(call: Call[Roles], name: RoleName) -> bytes:
    """The same question, of this worker's other process."""
    url = call.role.beside[name] + call.request.path
    with suppress(aiohttp.ClientError, TimeoutError):
        async with call.request.app[SESSION].get(url, timeout=PATIENCE) as response:
            body = await response.read()
            if response.status != 200:
                raise UnavailableError(reason_of(body, response.status))
            return body
    raise UnavailableError(f"The {name} process does not answer.")
