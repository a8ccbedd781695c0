"""Routes about all players."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from aiohttp import web
from typing_extensions import TypedDict
from yarl import URL

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import Day, Propensity
from stream_app.contract.roles import Ledger
from stream_app.ledger.days import Days
from stream_app.ledger.rankings import Ranker, Ranking, Summariser, Summary, least_messages
from stream_app.web.call import Call
from stream_app.web.export import export, export_ranking
from stream_app.web.inputs import GameQuery, RankingQuery, SummaryQuery

T = TypeVar("T")


class DailyTrend(TypedDict):
    """Oldest first."""

    days: list[Day]


class _Reducer(Protocol[T]):
    def add(self, players: list[Propensity]) -> None: ...

    def merge(self, part: T) -> None: ...

    def result(self) -> T: ...


async def rank_or_export(call: Call[Ledger], query: RankingQuery) -> Ranking | web.StreamResponse:
    """A week's ranking, or an export of every player who wrote in it."""
    until = query.end()
    if query.format != "json" and "limit" not in query.model_fields_set:
        if query.category:
            raise UserError("An export holds every player. With `limit`, it is of the ranking.")
        return await export(call, query.format, until, query.min_messages or 0, query.game)
    min_messages = least_messages(query.min_messages, query.category)
    ranker = partial(
        Ranker,
        limit=query.limit,
        min_messages=min_messages,
        category=query.category,
        until=until,
        as_of=now_ms(),
    )
    url = call.pinned(until).update_query(format="json")
    ranking = await _reduce(call, Ranking, ranker, url, until, min_messages, query.game)
    return ranking if query.format == "json" else export_ranking(ranking["players"], query.format)


async def summarise(call: Call[Ledger], query: SummaryQuery) -> Summary:
    """A week's totals, toxic messages by category, and histogram of propensities."""
    until = query.end()
    summariser = partial(Summariser, min_messages=query.min_messages, until=until, as_of=now_ms())
    return await _reduce(call, Summary, summariser, call.pinned(until), until, 0, query.game)


async def daily(call: Call[Ledger], query: GameQuery) -> DailyTrend:
    """Each kept day's messages and offences, by game and category."""

    async def read(partitions: Sequence[int]) -> DailyTrend:
        return _merged([await call.role.days(partition, query.game) for partition in partitions])

    parts = await call.ask_all(DailyTrend, read, call.request.rel_url)
    return _merged([part["days"] for part in parts])


def _merged(parts: list[list[Day]]) -> DailyTrend:
    days = Days()
    for part in parts:
        days.merge(part)
    return {"days": days.result()}


async def _reduce(
    call: Call[Ledger],
    kind: type[T],
    reducer: Callable[[], _Reducer[T]],
    url: URL,
    until: int,
    min_messages: int,
    game: str | None,
) -> T:
    async def reduce_own(partitions: Sequence[int]) -> T:
        own = reducer()
        for partition in partitions:
            async for run in call.role.propensities(partition, until, min_messages, game):
                own.add(run)
        return own.result()

    whole = reducer()
    for part in await call.ask_all(kind, reduce_own, url):
        whole.merge(part)
    return whole.result()
