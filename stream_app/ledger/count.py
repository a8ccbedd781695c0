"""Count: fold the verdict topic into the players table."""

from collections import defaultdict
from typing import Any

import orjson

from stream_app.contract.errors import UserError
from stream_app.contract.events import digest, message_digest
from stream_app.contract.propensity import HOUR_MS, KEPT_WEEKS, WEEK_HOURS, counted_at, is_erased
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction, Verdict
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.shard import FORMAT_VERSION, Changes
from stream_app.ledger.players import (
    CaseRow,
    MessageRow,
    PlayerShard,
    case_key,
    message_key,
    without_erased,
)
from stream_app.worker.erasure import erase_from
from stream_app.worker.pipeline import Pipeline


def key_of(record: Verdict | Correction) -> bytes:
    player_id = record["player_id"]
    message = message_digest(record["game"], record["match_id"], player_id, record["message_id"])
    return message_key(digest(player_id), message)


def count_verdict(shard: PlayerShard, changes: Changes, verdict: Verdict) -> None:
    key, judged_at, counts_at = key_of(verdict), verdict["judged_at"], counted_at(verdict)
    erased_at = shard.erased.get(digest(verdict["player_id"])) if shard.erased else None
    if erased_at is not None and is_erased(counts_at, judged_at, erased_at):
        return
    if "erased" in verdict or key in changes or shard.look_up(key):
        return
    # From its arrival, if that is later, so that an old message still knows its repeats.
    expires_at = (max(counts_at, judged_at) // HOUR_MS + KEPT_WEEKS * WEEK_HOURS + 1) * HOUR_MS
    message = MessageRow(
        FORMAT_VERSION,
        expires_at,
        verdict["player_id"],
        counts_at,
        judged_at,
        bool(verdict["assessed"]),
        bool(verdict["toxic"]),
        verdict["offences"],
        None,
    )
    # The case goes first: once the message is stored, a replay skips both.
    if verdict["toxic"] or verdict["review"]:
        stored = without_erased(verdict, shard.erased)
        changes[case_key(key)] = CaseRow(FORMAT_VERSION, expires_at, judged_at, stored, None)
    changes[key] = message


def count_correction(shard: PlayerShard, changes: Changes, correction: Correction) -> None:
    key = key_of(correction)
    message = changes.get(key) or shard.row(key)
    if message is None or correction["corrected_at"] < (message.corrected_at or 0):
        return
    corrected = message._replace(
        assessed=True, toxic=bool(correction["toxic"]), corrected_at=correction["corrected_at"]
    )
    case = changes.get(case_key(key)) or shard.row(case_key(key))
    changes[case_key(key)] = CaseRow(
        FORMAT_VERSION, message.expires_at, message.judged_at, case and case.verdict, correction
    )
    changes[key] = corrected


class CountAgent:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    async def __call__(self, batch: Batch) -> None:
        table, outbox = self._pipeline.players, Outbox()
        async with table.lock:
            changes: dict[int, Changes] = defaultdict(dict)
            for partition, records in batch.items():
                for record in records:
                    try:
                        erasure = self._fold(table.shards[partition], changes[partition], record)
                    except (ValueError, LookupError, TypeError, AttributeError) as error:
                        reason = f"Not a verdict, a correction or an erasure: {error!r}"
                        self._pipeline.reject(outbox, Source.of(record), reason)
                        continue
                    if erasure:
                        await table.write({partition: changes.pop(partition)})
                        await erase_from(table, partition, *erasure)
            await table.write(changes, outbox)

    def _fold(self, shard: PlayerShard, changes: Changes, record: Any) -> tuple[str, int] | None:
        """An erasure is returned, as its player and time, since it takes many writes."""
        value = orjson.loads(record.value)
        if value["schema_version"] > SCHEMA_VERSION:
            raise UserError("the verdict topic holds a newer schema: run a newer Matchwarden")
        if self._pipeline.player_partition(value["player_id"]) != record.partition:
            raise ValueError("it is not in its player's partition")
        match value["kind"]:
            case "verdict":
                count_verdict(shard, changes, value)
            case "correction":
                count_correction(shard, changes, value)
            case "erasure":
                return value["player_id"], int(value["erased_at"])
            case _:
                raise ValueError("its kind is unknown")
        return None
