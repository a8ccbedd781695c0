"""A role's work that no record triggers: expiry, and being rid of erased players."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import chain
from time import monotonic
from typing import Any

from stream_app.kafka.broker_clock import BrokerClock
from stream_app.kafka.rows import PurgeRow
from stream_app.kafka.shard import Shard, Steps
from stream_app.kafka.state import State

_SWEEP_SECONDS = 10
_PURGE_SECONDS = 0.1
STIR_SECONDS = 3600


async def expire(state: State[Any], clock: BrokerClock, caught_up_to: Callable[[], int]) -> None:
    """Nothing expires that the unread input may still need, and no stamp can hasten expiry."""
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        now = min(await clock.check(), caught_up_to())
        for partition, shard in list(state.copies.items()):
            await take_steps(state, shard.expiry_steps(now, owned=partition in state.shards))
        state.drop_unassigned()


async def purge(
    state: State[Any], purged: Callable[[int, list[PurgeRow]], Awaitable[None]]
) -> None:
    """`purged` is told of each purge once its rows are written, and again after a fault."""
    while True:
        await asyncio.sleep(_PURGE_SECONDS)
        shard: Shard
        for partition, shard in state.shards.items():
            if purges := dict(shard.purges):
                # The steps find only rows that are written.
                steps = chain([True], shard.purge_steps(purges), [True])
                if await take_steps(state, steps):
                    await purged(partition, list(purges.values()))
                    for each in purges.values():
                        shard.end_purge(each)
                    await take_steps(state, iter([True]))


async def stir(state: State[Any]) -> None:
    """Kafka and RocksDB clean up only after a write, so idle ones would keep deleted bytes."""
    while True:
        await asyncio.sleep(STIR_SECONDS)
        for copy in state.copies.values():
            copy.disk.flush()
        for shard in state.shards.values():
            shard.touch()


async def take_steps(state: State[Any], steps: Steps) -> bool:
    """In at most half of the loop's time. False if a write failed."""
    while True:
        async with state.lock:
            began = monotonic()
            write_now = next(steps, None)
            spent = monotonic() - began
            if write_now is None:
                return True
            # A rebalance cancels housekeeping, but lets the write finish.
            if write_now and not await asyncio.shield(state.flush()):
                return False
        await asyncio.sleep(spent)
