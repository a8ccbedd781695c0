"""The HTTP application."""

from aiohttp import web

from stream_app.clock import now_ms
from stream_app.domain.worker import UnavailableError, Worker
from stream_app.web.replies import explain_errors, reply
from stream_app.web.settings import WebSettings


def create_app(worker: Worker, settings: WebSettings) -> web.Application:
    def status(problem: str | None) -> web.Response:
        if problem:
            raise UnavailableError(problem)
        return reply({"status": "ok"})

    async def healthz(request: web.Request) -> web.Response:
        return status(worker.health())

    async def readyz(request: web.Request) -> web.Response:
        return status(worker.readiness())

    async def metrics(request: web.Request) -> web.Response:
        return web.Response(body=worker.metrics(), content_type="text/plain")

    async def propensity(request: web.Request) -> web.Response:
        until = int(request.query.get("until", now_ms()))
        return reply(await worker.propensity(request.match_info["player_id"], until))

    app = web.Application(middlewares=[explain_errors])
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/v1/players/{player_id:[^/]+}/propensity", propensity)
    return app
