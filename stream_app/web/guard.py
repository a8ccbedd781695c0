"""Who may ask: tokens, and the protection of a worker from other sites' pages."""

from hashlib import sha256
from hmac import compare_digest
from urllib.parse import urlsplit

from aiohttp import web

from stream_app.web.replies import RefusedError
from stream_app.web.settings import Scope, WebSettings, is_loopback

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


class Guard:
    def __init__(self, settings: WebSettings) -> None:
        self._tokens = [
            (_fingerprint(token), scope)
            for scope, tokens in settings.tokens.items()
            for token in tokens
        ]

    def check(self, request: web.Request, scope: Scope | None) -> None:
        """Raise unless the request may use a route of this scope."""
        # Any site can point its own name at 127.0.0.1, but it cannot know a token.
        if not self._tokens and not _names_loopback(request.host):
            raise RefusedError(
                403, "Without tokens, a worker answers only to localhost and loopback addresses."
            )
        if scope is None:
            return
        if _is_cross_origin(request):
            raise RefusedError(403, "Pages of other origins may not use this API.")
        if self._tokens:
            self._check_token(request.headers.get("Authorization", ""), scope)

    def _check_token(self, authorization: str, needed: Scope) -> None:
        scheme, _, token = authorization.partition(" ")
        offered = _fingerprint(token.strip())
        scopes = {scope for known, scope in self._tokens if compare_digest(known, offered)}
        if scheme.lower() != "bearer" or not scopes:
            raise RefusedError(401, "This worker needs a valid token, as `Authorization: Bearer`.")
        # Nobody can correct a verdict without reading it.
        if needed not in scopes and not (needed == "read" and "correct" in scopes):
            raise RefusedError(403, f"This needs a {needed} token.")


async def add_protective_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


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
