"""What no record triggers: expiry, and noticing that the worker is stuck."""

import asyncio
import faulthandler
from typing import Any

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.kafka.faust.table import Table
from stream_app.kafka.shard import FORMAT_VERSION, LayoutRow, Shard
from stream_app.worker.pipeline import Pipeline

_SWEEP_SECONDS = 10
_LAYOUT = b"layout/"


async def keep_house(pipeline: Pipeline) -> None:
    """Expiry follows this worker's clock alone, so no event's stamp can hasten it."""
    tables: tuple[Table[Any], ...] = (pipeline.contexts, pipeline.players)
    while True:
        for table in tables:
            for partition in list(table.copies):
                await _expire(pipeline, table, partition)
            table.drop_stale_copies()
        await asyncio.sleep(_SWEEP_SECONDS)


async def _expire(pipeline: Pipeline, table: Table[Any], partition: int) -> None:
    if partition not in table.copies:
        return
    shard: Shard = table.copies[partition]
    steps = shard.expiry_steps(now_ms())
    while True:
        # Taken anew for each step, so that the agents get their turns.
        async with table.lock:
            if not pipeline.consumer.flowing or table.copies.get(partition) is not shard:
                return
            changes = next(steps, None)
            owned = partition in table.shards
            if changes is None:
                if owned and shard.row(_LAYOUT) is None:
                    layout = LayoutRow(FORMAT_VERSION, None, pipeline.partitions)
                    await table.write({partition: {_LAYOUT: layout}})
                return
            # A standby only tidies its index after the owner's deletions.
            if changes and not owned:
                return
            await table.write({partition: changes})
        await asyncio.sleep(0)


def check_layout(pipeline: Pipeline) -> None:
    """More partitions would put players beyond the reach of their counts."""
    for shard in pipeline.players.shards.values():
        layout = shard.row(_LAYOUT)
        if layout and layout.partitions != pipeline.partitions:
            raise UserError(
                f"the tables were written with {layout.partitions} partitions, and the topics "
                f"now have {pipeline.partitions}: start a deployment under another --prefix"
            )


async def watch(pipeline: Pipeline, stall_timeout: float) -> None:
    try:
        while True:
            # A loop that is blocked cannot notice it. This prints the stacks, and exits with 1.
            faulthandler.dump_traceback_later(stall_timeout + 2, exit=True)
            await asyncio.sleep(1)
            seconds, what = pipeline.consumer.stall()
            if seconds > stall_timeout:
                raise UserError(f"{what} for {seconds:.0f} s")
    finally:
        faulthandler.cancel_dump_traceback_later()
