"""Publishing the sanctions and lifts that the table holds."""

import asyncio

from msgspec.json import encode

from stream_app.kafka.outbox import Outbox
from stream_app.kafka.role import Role
from stream_app.kafka.rows import decode
from stream_app.ledger.players import OUTGOING, PlayerShard
from stream_app.ledger.standing import OutgoingRow

_REST_SECONDS = 0.05


async def announce(role: Role[PlayerShard]) -> None:
    """A row goes once Kafka has its record, so after a fault that may be published again."""
    while True:
        await asyncio.sleep(_REST_SECONDS)
        for partition, shard in role.state.shards.items():
            if shard.has_outgoing:
                await announce_stored(role, partition, shard)


async def announce_stored(role: Role[PlayerShard], partition: int, shard: PlayerShard) -> None:
    entries = next(shard.disk.steps(OUTGOING), [])
    records = {key: decode(value, OutgoingRow).record for key, value in entries}
    if not records:
        shard.has_outgoing = bool(shard.unwritten_under(OUTGOING))
        return
    outbox = Outbox()
    outbox[role.kafka.sanctions, partition] = [
        (record.player_id.encode(), encode(record)) for record in records.values()
    ]
    await role.producer.deliver(outbox)
    for key, record in records.items():
        shard.put(key, None)
        step = record.step if record.kind == "sanction" else record.kind
        role.meters.sanctions.labels(role.meters.game(record.game), step).inc()
    if not await asyncio.shield(role.state.flush()):
        shard.has_outgoing = False
