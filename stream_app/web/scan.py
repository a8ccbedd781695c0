"""Reading every player of some partitions, while the ledger goes on counting."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from stream_app.contract.propensity import Propensity
from stream_app.contract.roles import Ledger


async def scan(
    ledger: Ledger, partitions: Sequence[int], until: int, min_messages: int
) -> AsyncIterator[list[Propensity]]:
    for partition in partitions:
        async for run in ledger.propensities(partition, until, min_messages):
            yield run
            await asyncio.sleep(0)
