"""The HTTP API."""

from stream_app.web.route import Route
from stream_app.web.routes import (
    cases,
    health,
    moderation,
    player_data,
    players,
    rankings,
    sanctions,
)

_PLAYER = "/v1/players/{player_id}"

ROUTES = (
    Route("GET", "/healthz", None, None, health.healthz),
    Route("GET", "/readyz", None, None, health.readyz),
    Route("GET", "/readyz/judging", None, None, health.readyz_judging),
    Route("GET", "/readyz/ledger", None, None, health.readyz_ledger),
    Route("GET", "/metrics", None, None, health.metrics),
    Route("POST", "/v1/moderate", "judging", "moderate", moderation.moderate, timeout_s=None),
    Route("POST", "/v1/names", "judging", "moderate", moderation.judge_name),
    Route("POST", "/v1/trials", "judging", "read", moderation.try_conversation, timeout_s=30),
    Route("GET", "/v1/rules", "judging", "read", moderation.rules),
    Route("POST", "/v1/reports", "judging", "moderate", moderation.report),
    Route("GET", "/v1/me", None, "read", cases.me),
    Route("GET", "/v1/overview", "ledger", "read", cases.overview),
    Route("GET", "/v1/verdicts", "ledger", "read", cases.list_cases),
    Route("POST", "/v1/corrections", "ledger", "correct", cases.correct),
    Route("GET", "/v1/sanctions", "ledger", "read", sanctions.list_sanctions),
    Route("POST", "/v1/sanctions", "ledger", "correct", sanctions.impose),
    Route("POST", "/v1/lifts", "ledger", "correct", sanctions.lift),
    Route("GET", "/v1/propensity", "ledger", "read", rankings.rank_or_export, timeout_s=None),
    Route("GET", "/v1/propensity/summary", "ledger", "read", rankings.summarise, timeout_s=None),
    Route("GET", "/v1/propensity/daily", "ledger", "read", rankings.daily, timeout_s=None),
    Route("GET", "/v1/propensity/trend", "ledger", "read", players.trend),
    Route("GET", f"{_PLAYER}/propensity", "ledger", "read", players.propensity),
    Route("GET", f"{_PLAYER}/standing", "ledger", "read", sanctions.standing),
    Route("GET", f"{_PLAYER}/data", "ledger", "read", player_data.data, timeout_s=None),
    Route("GET", f"{_PLAYER}/data/cases", "ledger", "read", player_data.in_cases, timeout_s=None),
    Route(
        "GET",
        f"{_PLAYER}/data/contexts",
        "judging",
        "read",
        player_data.in_contexts,
        timeout_s=None,
    ),
    Route("DELETE", _PLAYER, "ledger", "erase", players.erase, timeout_s=20),
    Route("GET", f"{_PLAYER}/erasure", "ledger", "erase", players.erasure),
)
