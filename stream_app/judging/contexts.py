"""Judging's table: live matches' tails, recent fingerprints, and long lines that wait."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.json import encode

from stream_app.contract.events import digest, match_key, parse_event, withheld
from stream_app.contract.player_data import OwnLine, own_line
from stream_app.contract.utterances import Line
from stream_app.kafka.disk import Entries
from stream_app.kafka.fingerprints import SIZE, Fingerprints
from stream_app.kafka.rows import PurgeRow, Row, decode, rounded_up
from stream_app.kafka.shard import Shard, Steps
from stream_app.moderation.context import HORIZON_MS

# Followed by the digest of the match. A player's digest after that holds their lines that a busy
# lobby pushed out.
TAIL = b"tail/"
# Followed by the admitted offset at which the row began.
SEEN = b"seen/"
# Followed by the admitted offset, and the event's place in that record.
LONG = b"long/"

# The latest row is written again with each transaction, until it holds this many.
_FINGERPRINTS_A_ROW = 256
# More rows than this at once are sorted sooner at the takeover than added one by one.
_FOLLOWED_ROWS = 16
# A row outlives its time by at most this share of it.
_EXPIRY_STEPS = 24


class TailRow(Row):
    """A match's last lines, oldest first."""

    # The admitted offset of the last one.
    offset: int
    lines: list[Line]


class SeenRow(Row):
    fingerprints: bytes


class Receipt(NamedTuple):
    """How an event came."""

    # Of its record, for a dead letter.
    topic: str
    partition: int
    offset: int
    published_at: int
    # Names the HTTP request that waits for the verdict.
    request: str | None


class LongRow(Row):
    """A long line with its context, while it waits for the model."""

    # As JSON, since MessagePack has no room for every number in its metadata.
    event: bytes
    context: list[Line]
    receipt: Receipt
    withheld: bool = False


def tail_key(game: str | None, match_id: str) -> bytes:
    return TAIL + digest(match_key(game, match_id))


def _unerased(tail: TailRow, purges: Mapping[str, PurgeRow]) -> list[Line]:
    return [
        line
        for line in tail.lines
        if (purge := purges.get(line.player_id)) is None
        or (tail.offset > purge.offset and line.sent_at > purge.erased_at)
    ]


def _offset_of(long_key: bytes) -> int:
    return int.from_bytes(long_key[len(LONG) : -2])


def _expiry(now: int, kept_ms: int) -> int:
    return rounded_up(now + kept_ms, kept_ms // _EXPIRY_STEPS + 1)


class ContextShard(Shard):
    def __init__(self, path: Path, partitions: int, context_ms: int) -> None:
        super().__init__(path, partitions)
        self._context_ms = context_ms
        self.seen = Fingerprints()
        # The changelog offset that `seen` is true to.
        self._seen_at: int | None = None
        self._latest = SEEN, SeenRow(None, b"")
        # The keys of the long lines, oldest first.
        self.waiting: deque[bytes] = deque()

    def warm_up(self) -> None:
        if self.unwritten or self._seen_at != self.offset:
            rows = (decode(value, SeenRow) for _, value in self.disk.under(SEEN))
            self.seen = Fingerprints(b"".join(row.fingerprints for row in rows))
            self._seen_at = self.offset

    def take_over(self) -> None:
        self.warm_up()
        self._latest = SEEN, SeenRow(None, b"")
        self.waiting = deque(key for entries in self.disk.steps(LONG, 16) for key, _ in entries)
        super().take_over()

    def restore(self, entries: Entries, offset: int) -> None:
        """Keeps `seen` true between a warm-up and the takeover, unless fingerprints expire."""
        values = [value for key, value in entries.items() if key.startswith(SEEN)]
        if self._seen_at == self.offset and all(values) and len(values) <= _FOLLOWED_ROWS:
            packed = b"".join(decode(value, SeenRow).fingerprints for value in values if value)
            for start in range(0, len(packed), SIZE):
                if (fingerprint := packed[start : start + SIZE]) not in self.seen:
                    self.seen.add(fingerprint)
            self._seen_at = offset
        else:
            self.seen, self._seen_at = Fingerprints(), None
        super().restore(entries, offset)

    def end_write(self, entries: Entries, offset: int) -> None:
        super().end_write(entries, offset)
        # A migration puts its rows without `remember`.
        self._seen_at = None if self.migrating or self._seen_at is None else offset

    def lines(self, key: bytes) -> list[Line]:
        """A copy of a match's tail, for the caller to extend."""
        tail = self.row(key, TailRow)
        if tail is None:
            return []
        return _unerased(tail, self.purges) if self.purges else tail.lines.copy()

    def lines_of(self, player_id: str) -> Iterator[list[OwnLine]]:
        """In every match, a step at a time."""
        for entries in self.disk.steps(TAIL, 64):
            lines = (line for key, _ in entries for line in self.lines(key))
            yield [own_line(line.as_evidence()) for line in lines if line.player_id == player_id]

    def keep_tail(self, key: bytes, lines: list[Line], offset: int, now: int) -> None:
        self.put(key, TailRow(_expiry(now, min(HORIZON_MS, self._context_ms)), offset, lines))

    def remember(self, fingerprints: Collection[bytes], offset: int, now: int) -> None:
        key, row = self._latest
        expires_at = _expiry(now, self._context_ms)
        if row.expires_at != expires_at or len(row.fingerprints) >= _FINGERPRINTS_A_ROW * SIZE:
            key, row = SEEN + offset.to_bytes(8), SeenRow(expires_at, b"")
        row = SeenRow(expires_at, row.fingerprints + b"".join(fingerprints))
        self._latest = key, row
        self.put(key, row)
        for fingerprint in fingerprints:
            self.seen.add(fingerprint)

    def defer(self, row: LongRow, offset: int, place: int) -> None:
        self.waiting.append(LONG + offset.to_bytes(8) + place.to_bytes(2))
        self.put(self.waiting[-1], row)

    def long_line(self, key: bytes) -> LongRow:
        """Less what has been erased since it arrived."""
        row = self.row(key, LongRow)
        assert row
        event, offset = parse_event(row.event), _offset_of(key)

        def is_erased(player_id: str, sent_at: int) -> bool:
            purge = self.purges.get(player_id)
            return sent_at <= self.erased_at(player_id) or bool(purge and offset < purge.offset)

        if is_erased(event.player_id, event.sent_at):
            return LongRow(None, encode(withheld(event)), [], row.receipt, withheld=True)
        context = [line for line in row.context if not is_erased(line.player_id, line.sent_at)]
        return LongRow(None, row.event, context, row.receipt, row.withheld)

    def done_below(self, offset: int) -> int:
        return min(offset, _offset_of(self.waiting[0])) if self.waiting else offset

    def expire(self, keys: Sequence[bytes]) -> None:
        rows = [self.row(key, SeenRow) for key in keys if key.startswith(SEEN)]
        if rows:
            self.seen.remove(b"".join(row.fingerprints for row in rows if row))
        super().expire(keys)

    def purge_steps(self, purges: Mapping[str, PurgeRow]) -> Steps:
        for key in list(self.waiting):
            if (row := self.row(key, LongRow)) and (kept := self.long_line(key)) != row:
                self.put(key, kept)
            yield False
        for entries in self.disk.steps(TAIL, 64):
            for key, _ in entries:
                tail = self.row(key, TailRow)
                if tail and len(lines := _unerased(tail, purges)) < len(tail.lines):
                    self.put(key, TailRow(tail.expires_at, tail.offset, lines) if lines else None)
            yield False
