"""A role's Prometheus metrics."""

from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
)

from stream_app.contract.verdicts import Action

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.25, 0.5, 1, 5, 30, 300)
# Events name games, so they could otherwise grow the metrics without end.
_MOST_GAMES = 50


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.verdicts = Counter(
            "matchwarden_verdicts", "Verdicts published.", ["action"], registry=registry
        )
        for action in get_args(Action):
            self.verdicts.labels(action)
        self.game_verdicts = Counter(
            "matchwarden_game_verdicts", "The same by game.", ["game", "action"], registry=registry
        )
        self.offences = Counter(
            "matchwarden_offences", "Of those verdicts.", ["game", "category"], registry=registry
        )
        self.sanctions = Counter(
            "matchwarden_sanctions", "Sanctions published.", ["game", "step"], registry=registry
        )
        self.unnamed = Counter(
            "matchwarden_unnamed_game_verdicts",
            "Verdicts by the base rules, since the policy does not name their game.",
            ["game"],
            registry=registry,
        )
        self._games: set[str] = set()
        self.dead_letters = Counter(
            "matchwarden_dead_letters", "Records that got no verdict.", registry=registry
        )
        self.skipped = Counter(
            "matchwarden_skipped_records",
            "Records that Kafka deleted before they were read.",
            ["topic"],
            registry=registry,
        )
        self.long_lines = Gauge(
            "matchwarden_long_lines", "Long lines that wait for their turn.", registry=registry
        )
        self.pending = Gauge(
            "matchwarden_pending_cases", "Cases that wait.", ["category"], registry=registry
        )
        self.queue_age = Gauge(
            "matchwarden_queue_age_seconds", "Of the oldest.", ["urgency"], registry=registry
        )
        self.batch_size = Histogram(
            "matchwarden_batch_size",
            "Messages judged together.",
            buckets=[2**power for power in range(13)],
            registry=registry,
        )
        self.latency = Histogram(
            "matchwarden_latency_seconds",
            "From publishing to verdict, for the oldest message of each forwarded record.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.lag = Gauge(
            "matchwarden_lag_records",
            "Records of this worker's partitions that it has not finished.",
            ["topic", "partition"],
            registry=registry,
        )
        self.ready = Gauge("matchwarden_ready", "1 while /readyz passes.", registry=registry)

    def game(self, game: str | None) -> str:
        """Its label. Games past the first few share the empty one with messages that name none."""
        if game and len(self._games) < _MOST_GAMES:
            self._games.add(game)
        return game if game and game in self._games else ""
