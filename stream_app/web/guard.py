"""Who may ask: tokens, and the protection of a worker from other sites' pages."""

from collections import defaultdict
from hashlib import sha256
from hmac import compare_digest
from typing import get_args
from urllib.parse import urlsplit

from aiohttp import web
from msgspec import Struct

from stream_app.web.replies import PERSPECTIVE, RefusedError
from stream_app.web.settings import Right, Scope, WebSettings, is_loopback

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


# Nobody can decide a case without reading it.
_DECIDING: set[Right] = {"rules", "read", "correct"}
_IMPLIED: dict[Scope, set[Right]] = {
    "read": {"rules", "read"},
    "correct": _DECIDING | {"erase"},
    "policy": {"rules", "policy"},
}


class Caller(Struct):
    """Whom a token stands for. Without tokens, anyone has every right."""

    # A moderator's, if the token is their own.
    name: str | None
    rights: list[Right]
    needs_token: bool


CALLER = web.RequestKey("caller", Caller)


class Guard:
    def __init__(self, settings: WebSettings) -> None:
        names = settings.names
        rights: defaultdict[str, set[Right]] = defaultdict(set, {t: set(_DECIDING) for t in names})
        for scope, tokens in settings.tokens.items():
            for token in tokens:
                rights[token] |= _IMPLIED.get(scope, {scope})
        self._callers = [
            (_fingerprint(token), Caller(names.get(token), sorted(scopes), needs_token=True))
            for token, scopes in rights.items()
        ]

    def check(self, request: web.Request, scope: Right | None) -> None:
        """Raise unless the request may use a route of this scope, and note who asks."""
        # Any site can point its own name at 127.0.0.1, but it cannot know a token.
        if not self._callers and not _names_loopback(request.host):
            raise RefusedError(
                403, "Without tokens, a worker answers only to localhost and loopback addresses."
            )
        if scope is None:
            return
        if _is_cross_origin(request):
            raise RefusedError(403, "Pages of other origins may not use this API.")
        caller = request[CALLER] = self._caller(_authorization(request))
        if scope not in caller.rights:
            needed = {"rules": "a read", "erase": "an erase"}.get(scope, f"a {scope}")
            raise RefusedError(403, f"This needs {needed} token.")

    def _caller(self, authorization: str) -> Caller:
        if not self._callers:
            return Caller(None, ["rules", *get_args(Scope)], needs_token=False)
        scheme, _, token = authorization.partition(" ")
        offered = _fingerprint(token.strip())
        callers = [caller for known, caller in self._callers if compare_digest(known, offered)]
        if scheme.lower() != "bearer" or not callers:
            raise RefusedError(401, "This worker needs a valid token, as `Authorization: Bearer`.")
        return callers[0]


async def add_protective_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _authorization(request: web.Request) -> str:
    """Perspective's clients send their key in the query, or in a header of Google's."""
    key = request.query.get("key") or request.headers.get("X-Goog-Api-Key")
    if key and request.path.startswith(PERSPECTIVE):
        return f"Bearer {key}"
    return request.headers.get("Authorization", "")


def _fingerprint(token: str) -> bytes:
    """Of fixed width, so that a comparison's time does not tell a token's length either."""
    return sha256(token.encode(errors="replace")).digest()


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _is_cross_origin(request: web.Request) -> bool:
    # The browser's own word comes first, since a proxy may have rewritten Host.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host
