"""Routes about one player."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from aiohttp import web
from typing_extensions import TypedDict
from yarl import URL

from stream_app.clock import now_ms
from stream_app.contract.propensity import KEPT_WEEKS, Propensity
from stream_app.contract.roles import Ledger, UnavailableError
from stream_app.web.call import Call
from stream_app.web.inputs import WEEK_MS, ErasureQuery, TrendQuery, WeekQuery, is_kept, player_path
from stream_app.web.replies import RefusedError, reply

ERASURE_WAIT_S = 5


class Trend(TypedDict):
    """The kept weeks, oldest first. The last one ends at `until`, or now."""

    weeks: list[Propensity]


class ErasureProgress(TypedDict):
    erased_at: int
    done: bool


async def propensity(call: Call[Ledger], player_id: str, query: WeekQuery) -> Propensity:
    """A player's week."""
    partition = call.role.player_partition(player_id)
    read = partial(call.role.propensity, player_id, query.end(), query.game)
    return await call.ask_owner(partition, Propensity, read)


async def trend(call: Call[Ledger], query: TrendQuery) -> Trend:
    """Each of a player's kept weeks."""

    async def read() -> Trend:
        now, until = now_ms(), query.end()
        ends = [until - ago * WEEK_MS for ago in reversed(range(KEPT_WEEKS))]
        week = partial(call.role.propensity, query.player_id, game=query.game)
        return {"weeks": [await week(end) for end in ends if is_kept(end, now)]}

    return await call.ask_owner(call.role.player_partition(query.player_id), Trend, read)


async def erase(call: Call[Ledger], player_id: str) -> ErasureProgress | web.StreamResponse:
    """Erase a player. 200 when that is done, or 202 with a `Location` to ask until it is."""

    async def start() -> ErasureProgress:
        return {"erased_at": await call.role.erase(player_id), "done": False}

    started = await call.ask_owner(call.role.player_partition(player_id), ErasureProgress, start)
    if call.forwarded:
        return started
    query = ErasureQuery(erased_at=started["erased_at"])
    # The erasure is under way, so a failure to watch it is no failure of this request.
    with suppress(TimeoutError, UnavailableError, RefusedError):
        async with asyncio.timeout(ERASURE_WAIT_S):
            while not (progress := await erasure(call, player_id, query))["done"]:
                await asyncio.sleep(0.1)
            return progress
    response = reply(started, 202)
    response.headers["Location"] = _erasure_url(player_id, query).raw_path_qs
    return response


async def erasure(call: Call[Ledger], player_id: str, query: ErasureQuery) -> ErasureProgress:
    """Whether every partition has finished an erasure."""

    async def check(partitions: Sequence[int]) -> ErasureProgress:
        done = [await call.role.has_erased(each, player_id, query.erased_at) for each in partitions]
        return {"erased_at": query.erased_at, "done": all(done)}

    parts = await call.ask_all(ErasureProgress, check, _erasure_url(player_id, query))
    return {"erased_at": query.erased_at, "done": all(part["done"] for part in parts)}


def _erasure_url(player_id: str, query: ErasureQuery) -> URL:
    return URL(f"{player_path(player_id)}/erasure?erased_at={query.erased_at}", encoded=True)
