"""Where a process finds each role, and how it relays a request to one that runs elsewhere."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from stream_app.contract.roles import Policies, Role, RoleName, UnavailableError
from stream_app.web.call import SESSION, SHARE_HEADER
from stream_app.web.replies import break_off

# How long a process may take to say how it is.
PATIENCE = aiohttp.ClientTimeout(total=3)

_PROBE_S = 1
RELAYED_HEADER = "Matchwarden-Relayed"
_ASKED = ("Authorization", "X-Goog-Api-Key", SHARE_HEADER)
_ANSWERED = ("Content-Type", "Content-Disposition", "Location", "Retry-After", "WWW-Authenticate")


@dataclass(frozen=True)
class Roles:
    own: Mapping[RoleName, Role]
    # The URL of each role that runs in another process of this worker.
    beside: Mapping[RoleName, str] = field(default_factory=dict)
    # The URL of some other worker that runs a role.
    find: Callable[[RoleName], Awaitable[str]] | None = None
    policies: Policies | None = None

    async def locate(self, name: RoleName, request: web.Request) -> str:
        if name in self.beside:
            return self.beside[name]
        # Its sender took this worker for one that has the role, so passing it on could loop.
        if self.find is None or {RELAYED_HEADER, SHARE_HEADER} & request.headers.keys():
            raise UnavailableError(f"This worker does not run the {name} role.")
        return await self.find(name)


async def relay(
    request: web.Request, role: RoleName, to: str, body: bytes | None
) -> web.StreamResponse:
    """The reply of another process, unread, so that relaying it costs the verdicts little."""
    headers = {name: request.headers[name] for name in _ASKED if name in request.headers}
    asking = asyncio.ensure_future(
        request.app[SESSION].request(
            request.method,
            URL(f"{to}{request.rel_url.raw_path_qs}", encoded=True),
            headers={**headers, RELAYED_HEADER: "1"},
            data=body,
            allow_redirects=False,
        )
    )
    try:
        # A scan has no time limit. It is given up only when its process is frozen.
        while not (await asyncio.wait([asking], timeout=_PROBE_S))[0]:
            async with request.app[SESSION].head(f"{to}/readyz/{role}", timeout=PATIENCE):
                pass
        answer = asking.result()
    except (aiohttp.ClientError, TimeoutError):
        raise UnavailableError(f"The {role} process does not answer.") from None
    finally:
        asking.cancel()
    async with answer:
        kept = {name: answer.headers[name] for name in _ANSWERED if name in answer.headers}
        response = web.StreamResponse(status=answer.status, headers=kept)
        response.content_length = answer.content_length
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        except (aiohttp.ClientError, ConnectionError):
            await break_off(request, response)
    return response
