"""The HTTP application: the API and the console."""

from functools import partial
from pathlib import Path

from aiohttp import web

from stream_app.web.call import OWN_URL, peer_session
from stream_app.web.connections import CONNECTIONS, Connections
from stream_app.web.guard import Guard, add_protective_headers
from stream_app.web.inputs import FORWARDED_BODY
from stream_app.web.metrics import ERRORS, Errors
from stream_app.web.replies import explain_errors
from stream_app.web.roles import Roles
from stream_app.web.route import Route
from stream_app.web.routes import ROUTES
from stream_app.web.settings import WebSettings

_CONSOLE_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


def create_app(roles: Roles, settings: WebSettings) -> web.Application:
    guard = Guard(settings)

    async def answer(route: Route, request: web.Request) -> web.StreamResponse:
        guard.check(request, route.scope)
        return await route.answer(request, roles)

    async def console(body: bytes, media_type: str, request: web.Request) -> web.Response:
        guard.check(request, None)
        with request.app[CONNECTIONS].answering(request.protocol):
            return web.Response(body=body, content_type=media_type, charset="utf-8")

    app = web.Application(middlewares=[explain_errors], client_max_size=FORWARDED_BODY)
    app[CONNECTIONS], app[ERRORS], app[OWN_URL] = Connections(), Errors(), settings.url
    app.on_response_prepare.append(app[ERRORS].count)
    app.cleanup_ctx.append(peer_session)
    app.on_response_prepare.append(add_protective_headers)
    for route in ROUTES:
        app.router.add_route(route.method, route.pattern, partial(answer, route))
        if route.scope is None:
            app.router.add_head(route.pattern, partial(answer, route))
    folder = Path(__file__).with_name("console")
    for file in folder.rglob("*.*"):
        if media_type := _CONSOLE_TYPES.get(file.suffix[1:]):
            path = "/" if file.name == "index.html" else f"/console/{file.relative_to(folder)}"
            app.router.add_get(path, partial(console, file.read_bytes(), media_type))
    return app
