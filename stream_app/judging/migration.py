"""Judging's table in format version 1: a row for each line, under `line/PLAYER/MESSAGE`."""

from collections.abc import AsyncIterator, Iterator

import msgspec

from stream_app.contract.utterances import Line
from stream_app.judging.contexts import SEEN, TAIL, ContextShard, SeenRow, TailRow
from stream_app.kafka.disk import Disk, Entries
from stream_app.kafka.fingerprints import SIZE, Fingerprints
from stream_app.kafka.migration import old_rows
from stream_app.kafka.rows import decode
from stream_app.kafka.settings import KafkaSettings
from stream_app.moderation.context import KEPT_LINES

# Sorts the old lines by match and position, in the scratch copy.
_ORDER = b"~order/"
# A position is an admitted offset followed by the event's place in that record.
_PLACE_BITS = 8


class OldContexts:
    def __init__(self, kafka: KafkaSettings) -> None:
        self.changelog = kafka.old_changelog("judging")

    async def convert(self, old: Disk, shard: ContextShard, partition: int) -> AsyncIterator[None]:
        for step, rows in enumerate(old_rows(old, b"line/")):
            order: Entries = {}
            for _, (_, match, position, judged_at, *line) in rows:
                key = _ORDER + bytes.fromhex(match) + position.to_bytes(8)
                order[key] = msgspec.msgpack.encode((judged_at, line))
            old.write(order)
            fingerprints = b"".join(message[:SIZE] for (_, message), _ in rows)
            expires_at = max(fields[0] for _, fields in rows)
            shard.put(SEEN + b"old" + step.to_bytes(8), SeenRow(expires_at, fingerprints))
            yield
        for key, offset, judged_at, lines in _tails(old):
            shard.keep_tail(key, lines, offset, judged_at)
            yield

    def prove(self, old: Disk, shard: ContextShard) -> Iterator[bool]:
        stored = (decode(value, SeenRow).fingerprints for _, value in shard.disk.under(SEEN))
        seen = Fingerprints(b"".join(stored))
        for rows in old_rows(old, b"line/"):
            yield all(message[:SIZE] in seen for (_, message), _ in rows)
        for key, _, _, lines in _tails(old):
            tail = shard.stored(key, TailRow)
            yield tail is not None and tail.lines == lines


def _tails(old: Disk) -> Iterator[tuple[bytes, int, int, list[Line]]]:
    """Each match's key, its last line's offset and arrival, and its last lines."""
    start = _ORDER
    while first := old.first(_ORDER, start):
        prefix = first[:-8]
        entries = old.below(prefix, b"\xff", KEPT_LINES)
        rows = [msgspec.msgpack.decode(value, type=tuple[int, Line]) for _, value in entries]
        offset = int.from_bytes(entries[0][0][-8:]) >> _PLACE_BITS
        lines = [line for _, line in reversed(rows)]
        yield TAIL + prefix.removeprefix(_ORDER), offset, rows[0][0], lines
        start = prefix + b"\xff"
