"""A local copy of one partition of a table.

Its owner `put`s rows, which reach the disk only once the changelog has them. Keys that start with
`~` are local indexes. They are derived from the rows in the same write, so they cannot drift.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import msgspec

from stream_app.contract.errors import UserError
from stream_app.contract.events import digest
from stream_app.kafka.disk import STEP, Disk, Entries
from stream_app.kafka.rows import (
    ERASED,
    HEAD,
    PURGE,
    ErasedRow,
    HeadRow,
    PurgeRow,
    R,
    Row,
    decode,
    encode,
)

# Long work, in short steps. True asks that all rows so far be written before the next step.
Steps = Iterator[bool]

_COPY = b"~copy"
_EXPIRY = b"~expiry/"


class _Copy(msgspec.Struct):
    """What a copy knows of itself."""

    # Of the last changelog record that it applied.
    offset: int = -1
    rows: int = 0
    # That of the first head which it applied.
    origin: bytes | None = None
    indexes: int = 0


class Shard:
    dense: ClassVar[bool] = False
    # Rises when the local indexes change. A copy with others is built again.
    indexes: ClassVar[int] = 0

    def __init__(self, path: Path, partitions: int) -> None:
        self.disk = Disk(path, dense=self.dense)
        self._partitions = partitions
        stored = self.disk.get(_COPY)
        self._copy = msgspec.msgpack.decode(stored, type=_Copy) if stored else self._empty
        # The last head that came from the changelog, or went to it, since `distrust`.
        self.head: HeadRow | None = None
        # Rows by key that wait for the next transaction, and those of the one under way.
        self._pending: dict[bytes, Row | None] = {}
        self._writing: dict[bytes, Row | None] = {}
        self.positions: dict[str, int] = {}
        self.migrating = False
        self.purges: dict[str, PurgeRow] = {}
        self.has_erasures = False
        self._touched = False

    @property
    def offset(self) -> int:
        return self._copy.offset

    @property
    def _empty(self) -> _Copy:
        return _Copy(indexes=self.indexes)

    # Following the changelog

    def distrust(self) -> None:
        """Recovery reads the last record again, so a head will come if this is its changelog."""
        self.head = None

    def is_sound(self) -> bool:
        """Whether a copy that has read to the changelog's end holds just what that does."""
        if self.head is None:
            return self._copy == self._empty
        if self.head.partitions != self._partitions:
            raise UserError(
                f"the tables were written with {self.head.partitions} partitions, and the topics "
                f"now have {self._partitions}: start a deployment under another --prefix"
            )
        return self._copy == _Copy(self.offset, self.head.rows, self.head.origin, self.indexes)

    @property
    def row_counts(self) -> str:
        written = self.head.rows if self.head else 0
        return f"it has {self._copy.rows} up to offset {self.offset}, and should have {written}"

    def restore(self, entries: Entries, offset: int) -> None:
        """Store records that were read from the changelog."""
        self.apply(entries, offset)

    def apply(self, entries: Entries, offset: int) -> None:
        """Store records that the changelog holds, up to `offset`, with all that follows."""
        copy, indexed, expiring = self._copy, {}, defaultdict(list)
        for (key, new), old in zip(entries.items(), self.disk.get_all(list(entries)), strict=True):
            if key == HEAD:
                self.head = decode(new or b"", HeadRow)
                copy.origin = copy.origin or self.head.origin
            elif new != old:
                copy.rows += (new is not None) - (old is not None)
                indexed.update(self.index(key, old, new))
                expires_at = new and decode(new, Row).expires_at
                if expires_at and not (old and decode(old, Row).expires_at == expires_at):
                    expiring[expires_at].append(key)
        for expires_at, keys in expiring.items():
            indexed[_EXPIRY + expires_at.to_bytes(8) + offset.to_bytes(8)] = encode(keys)
        copy.offset = offset
        self.disk.write({**entries, **indexed, _COPY: encode(copy)})

    def index(self, key: bytes, old: bytes | None, new: bytes | None) -> Entries:
        """The index entries that change with a row."""
        return {}

    # Owning it

    def warm_up(self) -> None:
        """Load what a takeover needs, while the partition's owner still serves it."""

    def take_over(self) -> None:
        """Start from what the disk holds, and drop whatever was never written."""
        self._pending, self._writing = {}, {}
        self.positions = dict(self.head.positions) if self.head else {}
        self.migrating = bool(self.head and self.head.migrating)
        purges = (decode(value, PurgeRow) for _, value in self.disk.under(PURGE))
        self.purges = {purge.player_id: purge for purge in purges}
        self.has_erasures = any(self.disk.steps(ERASED, 1))

    def row(self, key: bytes, kind: type[R]) -> R | None:
        """The latest, whether written or not."""
        for unwritten in (self._pending, self._writing):
            if key in unwritten:
                return unwritten[key]  # type: ignore[return-value]
        return self.stored(key, kind)

    def stored(self, key: bytes, kind: type[R]) -> R | None:
        value = self.disk.get(key)
        return None if value is None else decode(value, kind)

    def unwritten_under(self, prefix: bytes) -> set[bytes]:
        return {key for key in (*self._pending, *self._writing) if key.startswith(prefix)}

    def keys_under(self, prefix: bytes) -> set[bytes]:
        """Of the rows, written or not. Some may have been deleted since."""
        return self.unwritten_under(prefix).union(key for key, _ in self.disk.under(prefix))

    def rows_under(self, prefix: bytes, kind: type[R]) -> dict[bytes, R]:
        """The latest, whether written or not."""
        rows = {key: decode(value, kind) for key, value in self.disk.under(prefix)}
        for key in self.unwritten_under(prefix):
            if row := self.row(key, kind):
                rows[key] = row
            else:
                rows.pop(key, None)
        return rows

    def put(self, key: bytes, row: Row | None) -> None:
        self._pending[key] = row

    def touch(self) -> None:
        """Have the head written again, though nothing has changed."""
        self._touched = True

    def done_below(self, offset: int) -> int:
        """Of the input below `offset`, how much needs no more work."""
        return offset

    @property
    def unwritten(self) -> int:
        return len(self._pending) + len(self._writing)

    def begin_write(self) -> Entries:
        """The records of the next transaction, if there is anything to write."""
        written = (self.head.positions, self.head.migrating) if self.head else ({}, False)
        if not (self._pending or self._touched) and (self.positions, self.migrating) == written:
            return {}
        self._writing, self._pending, self._touched = self._pending, {}, False
        entries: Entries = {key: encode(row) if row else None for key, row in self._writing.items()}
        stored = self.disk.get_all(list(entries))
        rows = self._copy.rows + stored.count(None) - list(entries.values()).count(None)
        origin = self._copy.origin or secrets.token_bytes(16)
        head = HeadRow(None, origin, rows, self._partitions, self.positions, self.migrating)
        return entries | {HEAD: encode(head)}

    def end_write(self, entries: Entries, offset: int) -> None:
        self.apply(entries, offset)
        self._writing = {}

    # Erasure

    def erased_at(self, player_id: str) -> int:
        """0 for a player who was never erased."""
        row = self.has_erasures and self.row(ERASED + digest(player_id), ErasedRow)
        return row.erased_at if row else 0

    def has_erased(self, player_id: str, erased_at: int) -> bool:
        """Whether an erasure is done and written."""
        row = self.stored(ERASED + digest(player_id), ErasedRow)
        done = self.stored(PURGE + digest(player_id), PurgeRow) is None
        return done and row is not None and row.erased_at >= erased_at

    def mark_erased(self, player_id: str, erased_at: int, offset: int) -> None:
        """Keep a player's old lines out from now on, and leave the stored ones to a purge."""
        erased_at = max(erased_at, self.erased_at(player_id))
        purge = self.purges[player_id] = PurgeRow(None, player_id, erased_at, offset)
        self.put(ERASED + digest(player_id), ErasedRow(None, erased_at))
        self.put(PURGE + digest(player_id), purge)
        self.has_erasures = True

    def purge_steps(self, purges: Mapping[str, PurgeRow]) -> Steps:
        """Remove these players' lines from the written rows, in one pass for all of them."""
        raise NotImplementedError

    def end_purge(self, purge: PurgeRow) -> None:
        # A player who was erased again meanwhile needs another pass.
        if self.purges.get(purge.player_id) is purge:
            del self.purges[purge.player_id]
            self.put(PURGE + digest(purge.player_id), None)

    # Expiry

    def expiry_steps(self, now: int, *, owned: bool) -> Steps:
        """Delete expired rows. A standby only tidies its index after the owner's deletions."""
        read = self.row if owned else self.stored
        # Few at a time, since each entry lists a whole write's keys.
        for entries in self.disk.steps(_EXPIRY, 16):
            due = {entry: keys for entry, keys in entries if int.from_bytes(entry[-16:-8]) <= now}
            keys = [key for listed in due.values() for key in msgspec.msgpack.decode(listed)]
            for start in range(0, len(keys), STEP):
                # A row may be gone already, or have been written again since.
                rows = ((key, read(key, Row)) for key in dict.fromkeys(keys[start : start + STEP]))
                if expired := [key for key, row in rows if row and (row.expires_at or now) <= now]:
                    if not owned:
                        return
                    self.expire(expired)
                yield False
            if due:
                yield owned
                self.disk.write(dict.fromkeys(due))
            if len(due) < len(entries):
                return

    def expire(self, keys: Sequence[bytes]) -> None:
        for key in keys:
            self.put(key, None)
