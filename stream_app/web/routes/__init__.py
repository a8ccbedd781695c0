"""The HTTP API."""

from stream_app.web.route import Route
from stream_app.web.routes import cases, health, moderation, players, reports

ROUTES = (
    Route("GET", "/healthz", None, health.healthz),
    Route("GET", "/readyz", None, health.readyz),
    Route("GET", "/metrics", None, health.metrics),
    Route("POST", "/v1/moderate", "moderate", moderation.moderate, timeout_s=None),
    Route("POST", "/v1/trials", "read", moderation.try_conversation),
    Route("GET", "/v1/verdicts", "read", cases.list_cases),
    Route("POST", "/v1/corrections", "correct", cases.correct),
    Route("GET", "/v1/propensity", "read", reports.rank_or_export, timeout_s=None),
    Route("GET", "/v1/propensity/summary", "read", reports.summarise, timeout_s=None),
    Route("GET", "/v1/propensity/trend", "read", players.trend),
    Route("GET", "/v1/players/{player_id}/propensity", "read", players.propensity),
    Route("DELETE", "/v1/players/{player_id}", "correct", players.erase, timeout_s=20),
    Route("GET", "/v1/players/{player_id}/erasure", "correct", players.erasure),
)
