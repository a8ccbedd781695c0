"""Reading every player of some partitions without holding up verdicts."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from stream_app.domain.propensity import Propensity
from stream_app.web.call import Call

# A verdict takes many turns of the event loop, so merely yielding would put a run before each.
_REST_S = 0.001

# Scans take turns, so that ten of them slow verdicts no more than one does.
TURN = web.AppKey("turn", asyncio.Lock)


async def scan(
    call: Call, partitions: Sequence[int], until: int, min_messages: int
) -> AsyncIterator[list[Propensity]]:
    for partition in partitions:
        async for run in call.worker.propensities(partition, until, min_messages):
            yield run
            async with call.request.app[TURN]:
                await asyncio.sleep(_REST_S)
