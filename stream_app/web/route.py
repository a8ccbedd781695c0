"""A route, declared once for both the server and the OpenAPI document.

A handler takes a `Call`, and any of `query`, `body` and the path's `player_id`. Its annotations
say how those are validated and what it replies.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints
from urllib.parse import unquote

from aiohttp import web
from pydantic import TypeAdapter

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.web.call import SHARE_HEADER, Call, within
from stream_app.web.connections import CONNECTIONS
from stream_app.web.inputs import FORWARDED_BODY, MAX_BODY, PlayerQuery
from stream_app.web.replies import RefusedError, reply
from stream_app.web.roles import Roles, relay
from stream_app.web.settings import Right


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    # None for a route about the whole worker.
    role: RoleName | None
    scope: Right | None
    handler: Callable[..., Awaitable[Any]]
    timeout_s: float | None = 10

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)

    @cached_property
    def _body_type(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.hints["body"])

    @property
    def pattern(self) -> str:
        # aiohttp's default pattern refuses braces.
        return self.path.replace("{player_id}", "{player_id:[^/]+}")

    async def answer(self, request: web.Request, roles: Roles) -> web.StreamResponse:
        body = await _body(request) if "body" in self.hints else None
        with request.app[CONNECTIONS].answering(request.protocol):
            return await self._answer(request, roles, body)

    async def _answer(
        self, request: web.Request, roles: Roles, body: bytes | None
    ) -> web.StreamResponse:
        if self.role and self.role not in roles.own:
            return await relay(request, self.role, await roles.locate(self.role, request), body)
        call = Call(request, roles.own[self.role] if self.role else roles)
        arguments = self._arguments(request, body)
        async with within(self.timeout_s):
            result = await self.handler(call, **arguments)
        return result if isinstance(result, web.StreamResponse) else reply(result)

    def _arguments(self, request: web.Request, body: bytes | None) -> dict[str, Any]:
        arguments = {}
        if "player_id" in self.hints:
            position = self.path.split("/").index("{player_id}")
            arguments["player_id"] = _player_id(request.rel_url.raw_parts[position])
        if "query" in self.hints:
            arguments["query"] = self.hints["query"].model_validate(dict(request.query))
        if body is not None:
            is_text = self.hints["body"] is bytes
            arguments["body"] = body if is_text else self._body_type.validate_json(body)
        return arguments


def _player_id(segment: str) -> Any:
    try:
        return PlayerQuery(player_id=unquote(segment, errors="strict")).player_id
    except UnicodeError:
        raise UserError("player_id: should be percent-encoded UTF-8") from None


async def _body(request: web.Request) -> bytes:
    limit = FORWARDED_BODY if SHARE_HEADER in request.headers else MAX_BODY
    try:
        if (request.content_length or 0) <= limit and len(body := await request.read()) <= limit:
            return body
    except web.HTTPRequestEntityTooLarge:
        pass
    except (web.RequestPayloadError, ConnectionError):
        raise UserError("The body is cut short or wrongly encoded.") from None
    raise RefusedError(413, f"A body may have at most {MAX_BODY:,} bytes.")
