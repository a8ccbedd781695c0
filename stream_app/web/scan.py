"""Reading every player of some partitions without holding up verdicts."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from stream_app.contract.propensity import Propensity
from stream_app.web.call import Call

# A verdict takes many turns of the event loop, so merely yielding would put a run before each.
# A scan rests for as long as its run took, up to this.
_LONGEST_REST_S = 0.02
# It rests again while other work fills its rests.
_RESTS_WHEN_BUSY = 4

# Scans take turns, so that ten of them slow verdicts no more than one does.
TURN = web.AppKey("turn", asyncio.Lock)


async def scan(
    call: Call, partitions: Sequence[int], until: int, min_messages: int
) -> AsyncIterator[list[Propensity]]:
    started = time.thread_time()
    for partition in partitions:
        async for run in call.worker.propensities(partition, until, min_messages):
            yield run
            rest = min(time.thread_time() - started, _LONGEST_REST_S)
            async with call.request.app[TURN]:
                await _rest(rest)
            started = time.thread_time()


async def _rest(seconds: float) -> None:
    for _ in range(_RESTS_WHEN_BUSY):
        used = time.process_time()
        await asyncio.sleep(seconds)
        if time.process_time() - used < seconds / 4:
            return
