"""The HTTP API."""

from stream_app.web.route import Route
from stream_app.web.routes import cases, health, moderation, players, reports

ROUTES = (
    Route("GET", "/healthz", None, None, health.healthz),
    Route("GET", "/readyz", None, None, health.readyz),
    Route("GET", "/readyz/judging", None, None, health.readyz_judging),
    Route("GET", "/readyz/ledger", None, None, health.readyz_ledger),
    Route("GET", "/metrics", None, None, health.metrics),
    Route("POST", "/v1/moderate", "judging", "moderate", moderation.moderate, timeout_s=None),
    Route("POST", "/v1/names", "judging", "moderate", moderation.judge_name),
    Route("POST", "/v1/trials", "judging", "read", moderation.try_conversation, timeout_s=30),
    Route("GET", "/v1/verdicts", "ledger", "read", cases.list_cases),
    Route("POST", "/v1/corrections", "ledger", "correct", cases.correct),
    Route("GET", "/v1/propensity", "ledger", "read", reports.rank_or_export, timeout_s=None),
    Route("GET", "/v1/propensity/summary", "ledger", "read", reports.summarise, timeout_s=None),
    Route("GET", "/v1/propensity/trend", "ledger", "read", players.trend),
    Route("GET", "/v1/players/{player_id}/propensity", "ledger", "read", players.propensity),
    Route("DELETE", "/v1/players/{player_id}", "ledger", "correct", players.erase, timeout_s=20),
    Route("GET", "/v1/players/{player_id}/erasure", "ledger", "correct", players.erasure),
)
