"""Routes about all players."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from aiohttp import web

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import MIN_MESSAGES, Propensity
from stream_app.contract.roles import Ledger
from stream_app.ledger.reports import Ranker, Ranking, Summariser, Summary
from stream_app.web.call import Call
from stream_app.web.export import export
from stream_app.web.inputs import RankingQuery, SummaryQuery
from stream_app.web.scan import scan

T = TypeVar("T")


class _Reducer(Protocol[T]):
    def add(self, players: list[Propensity]) -> None: ...

    def merge(self, part: T) -> None: ...

    def result(self) -> T: ...


async def rank_or_export(call: Call[Ledger], query: RankingQuery) -> Ranking | web.StreamResponse:
    """A week's ranking, or an export of every player who wrote in it."""
    until = query.end()
    if query.format != "json":
        if query.model_fields_set & {"limit", "category"}:
            raise UserError("An export holds every player: `limit` and `category` rank them.")
        return await export(call, query.format, until, query.min_messages or 0)
    min_messages = MIN_MESSAGES if query.min_messages is None else query.min_messages
    ranker = partial(
        Ranker,
        limit=query.limit,
        min_messages=min_messages,
        category=query.category,
        until=until,
        as_of=now_ms(),
    )
    return await _reduce(call, Ranking, ranker, until, min_messages)


async def summarise(call: Call[Ledger], query: SummaryQuery) -> Summary:
    """A week's totals, toxic messages by category, and histogram of propensities."""
    until = query.end()
    summariser = partial(Summariser, min_messages=query.min_messages, until=until, as_of=now_ms())
    return await _reduce(call, Summary, summariser, until, 0)


async def _reduce(
    call: Call[Ledger],
    kind: type[T],
    reducer: Callable[[], _Reducer[T]],
    until: int,
    min_messages: int,
) -> T:
    async def reduce_own(partitions: Sequence[int]) -> T:
        own = reducer()
        async for run in scan(call.role, partitions, until, min_messages):
            own.add(run)
        return own.result()

    whole = reducer()
    for part in await call.ask_all(kind, reduce_own, call.pinned(until)):
        whole.merge(part)
    return whole.result()
