"""Count: fold the verdict topic, and the erasures of other partitions' players, into the table."""

import asyncio

import msgspec
from aiokafka import ConsumerRecord

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.verdicts import SCHEMA_VERSION, Erasure, Verdict, VerdictRecord
from stream_app.kafka.broker_clock import TIME_QUESTION
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.role import Role
from stream_app.ledger.activity import note_activity
from stream_app.ledger.fold import Fold
from stream_app.ledger.players import PlayerShard
from stream_app.policy.rules import Policy

# Above any verdict of ours, and leaves its case room for corrections.
_LARGEST_RECORD = 800_000


class _Versioned(msgspec.Struct):
    schema_version: int


_decode_record = msgspec.json.Decoder(VerdictRecord).decode
_decode_version = msgspec.json.Decoder(_Versioned).decode


class CountAgent:
    def __init__(self, role: Role[PlayerShard], policy: Policy) -> None:
        self._role = role
        self.policy = policy

    async def __call__(self, batch: Batch) -> None:
        role = self._role
        async with role.state.lock:
            for partition, records in batch.items():
                shard, outbox, read = role.state.shards[partition], Outbox(), []
                for record in records:
                    if record.key == TIME_QUESTION and record.topic == role.kafka.erasures:
                        continue
                    try:
                        read.append((self._read(record), record.offset))
                    except (ValueError, RecursionError) as error:
                        reason = f"Not a record of this topic: {error}"
                        role.reject(outbox, Source.of(record), reason)
                await role.producer.deliver(outbox)
                # With no await between them, a transaction holds both the rows and their position.
                fold = Fold(shard, self.policy, now_ms())
                for value, offset in read:
                    fold.apply(value, offset)
                note_activity(shard, [each.judged_at for each, _ in read if type(each) is Verdict])
                shard.positions[records[-1].topic] = records[-1].offset + 1
                await asyncio.sleep(0)
            await role.state.flush()

    def _read(self, record: ConsumerRecord) -> VerdictRecord:
        encoded = record.value or b""
        try:
            value: VerdictRecord = _decode_record(encoded)
        except msgspec.ValidationError:
            _check_version(_decode_version(encoded).schema_version)
            raise
        _check_version(value.schema_version)
        if len(encoded) > _LARGEST_RECORD:
            raise ValueError("it is too large")
        if record.topic == self._role.kafka.erasures:
            if not isinstance(value, Erasure):
                raise ValueError("this topic takes erasures alone")
        elif self._role.player_partition(value.player_id) != record.partition:
            raise ValueError("it is not in its player's partition")
        return value


def _check_version(version: int) -> None:
    if version > SCHEMA_VERSION:
        raise UserError("the verdict topic holds a newer schema: run a newer Matchwarden")
