"""Erasing a player. Any partition may quote them, so every partition gets the erasure."""

from typing import Any

import orjson

from stream_app.contract.events import digest
from stream_app.contract.verdicts import Erasure
from stream_app.kafka.faust.table import Table
from stream_app.kafka.shard import FORMAT_VERSION, ErasureRow
from stream_app.worker.pipeline import Pipeline


async def erase(pipeline: Pipeline, partition: int, erasure: Erasure) -> None:
    """One partition's part, under the lock of the contexts table."""
    player_id, erased_at = erasure["player_id"], erasure["erased_at"]
    if partition == pipeline.player_partition(player_id):
        to = (pipeline.kafka.verdicts, partition)
        await pipeline.producer.deliver_one(to, player_id.encode(), orjson.dumps(erasure))
    await erase_from(pipeline.contexts, partition, player_id, erased_at)
    async with pipeline.players.lock:
        await erase_from(pipeline.players, partition, player_id, erased_at)


async def erase_from(table: Table[Any], partition: int, player_id: str, erased_at: int) -> None:
    """The erasure's own row is written last, so it also says that the work is done."""
    shard, player = table.shards[partition], digest(player_id)
    if shard.erased.get(player, 0) >= erased_at:
        return
    # The steps see only rows that are written.
    await table.write({})
    for changes in shard.erasure_steps(player, erased_at):
        await table.write({partition: changes})
    row = ErasureRow(FORMAT_VERSION, None, erased_at)
    await table.write({partition: {f"erased/{player}".encode(): row}})
