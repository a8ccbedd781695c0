"""The two places from which `propensity` gets its answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from stream_app.contract.propensity import Day, Propensity
from stream_app.ledger.rankings import Ranker, Ranking, Summariser, Summary
from stream_app.ledger.recount import Recount
from stream_app.web.client import Client
from stream_app.web.inputs import WEEK_MS, player_path


@dataclass(frozen=True)
class FromWorker:
    client: Client
    # None is now by the worker's clock.
    until: int | None
    game: str | None = None

    def player(self, player_id: str, weeks_ago: int) -> Propensity:
        path = f"{player_path(player_id)}/propensity"
        return cast(Propensity, self.client.ask("GET", path, **self._query(weeks_ago, None)))

    def ranking(
        self, weeks_ago: int, min_messages: int, limit: int, category: str | None
    ) -> Ranking:
        query = self._query(weeks_ago, min_messages) | {"limit": limit, "category": category}
        return cast(Ranking, self.client.ask("GET", "/v1/propensity", **query))

    def summary(self, weeks_ago: int, min_messages: int) -> Summary:
        query = self._query(weeks_ago, min_messages)
        return cast(Summary, self.client.ask("GET", "/v1/propensity/summary", **query))

    def everyone(self, weeks_ago: int, min_messages: int) -> Iterator[Propensity]:
        query = self._query(weeks_ago, min_messages)
        return self.client.lines("/v1/propensity", format="jsonl", **query)

    def days(self) -> list[Day]:
        return cast(
            list[Day], self.client.ask("GET", "/v1/propensity/daily", game=self.game)["days"]
        )

    def _query(self, weeks_ago: int, min_messages: int | None) -> dict[str, Any]:
        week = {"until": self.until, "weeks_ago": weeks_ago, "game": self.game}
        return {**week, "min_messages": min_messages}


@dataclass(frozen=True)
class FromFile:
    recount: Recount
    until: int
    as_of: int

    def player(self, player_id: str, weeks_ago: int) -> Propensity:
        return self.recount.propensity(player_id, self._end(weeks_ago), self.as_of)

    def ranking(
        self, weeks_ago: int, min_messages: int, limit: int, category: str | None
    ) -> Ranking:
        ranker = Ranker(
            limit=limit,
            min_messages=min_messages,
            category=category,
            until=self._end(weeks_ago),
            as_of=self.as_of,
        )
        ranker.add(self.everyone(weeks_ago, 0))
        return ranker.result()

    def summary(self, weeks_ago: int, min_messages: int) -> Summary:
        until = self._end(weeks_ago)
        summariser = Summariser(min_messages=min_messages, until=until, as_of=self.as_of)
        summariser.add(self.everyone(weeks_ago, 0))
        return summariser.result()

    def everyone(self, weeks_ago: int, min_messages: int) -> Iterator[Propensity]:
        players = self.recount.propensities(self._end(weeks_ago), self.as_of)
        return (player for player in players if player["messages"] >= min_messages)

    def days(self) -> list[Day]:
        return self.recount.days()

    def _end(self, weeks_ago: int) -> int:
        return self.until - weeks_ago * WEEK_MS
