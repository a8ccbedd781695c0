"""One partition of a table, on RocksDB.

Rows are what the changelog carries: under the key `KIND/...`, a JSON array that opens with its
format version and the time it expires. Keys that start with `~` are local indexes. They are
derived from the rows in the same atomic write, so recovery rebuilds them and they cannot drift.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import msgspec
import orjson
from rocksdict import BlockBasedOptions, Cache, DBCompressionType, Options, Rdict, WriteBatch

from stream_app.contract.errors import UserError

FORMAT_VERSION = 1
# Rows read, deleted or swept in one step, so that no step holds up the loop.
STEP = 512

# New rows by key, in the order in which they must reach the changelog. None deletes.
Changes = dict[bytes, Any]
# A row's key, old value and new value.
Update = tuple[bytes, Any, Any]
Entries = dict[bytes, bytes | None]

_OFFSET = b"~offset"
_EXPIRY = b"~expiry/"


class ErasureRow(NamedTuple):
    """Under `erased/PLAYER`, in every partition: all that stays of an erased player."""

    version: int
    expires_at: None
    erased_at: int


class LayoutRow(NamedTuple):
    """Under `layout/`: how many partitions the keys were spread over."""

    version: int
    expires_at: None
    partitions: int


def encode(changes: Changes) -> Entries:
    # Not orjson, whose every result takes 4 kB until it is freed.
    return {key: row and msgspec.json.encode(row) for key, row in changes.items()}


@cache
def _options() -> Options:
    blocks = BlockBasedOptions()
    # One cache for every shard, with the filters inside it, so that memory stays flat.
    blocks.set_block_cache(Cache(32 * 2**20))
    blocks.set_cache_index_and_filter_blocks(True)
    blocks.set_bloom_filter(10, False)
    options = Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_write_buffer_size(4 * 2**20)
    options.set_max_bytes_for_level_base(48 * 2**20)
    # Nearly every look-up is for a message that is new.
    options.set_memtable_prefix_bloom_ratio(0.02)
    options.set_memtable_whole_key_filtering(True)
    options.set_keep_log_file_num(2)
    return options


class Shard:
    kinds: ClassVar[Mapping[bytes, Any]] = {b"erased": ErasureRow, b"layout": LayoutRow}

    def __init__(self, path: Path) -> None:
        self._db: Any = Rdict(str(path), _options())
        self._absent: set[bytes] = set()
        # When each erased player was erased, by the digest of their id.
        self.erased: dict[str, int] = {
            key.removeprefix(b"erased/").decode(): self.decode(key, value).erased_at
            for entries in self.steps(b"erased/")
            for key, value in entries
        }

    def close(self) -> None:
        self._db.close()

    @property
    def offset(self) -> int | None:
        """Of the last changelog record applied."""
        stored = self._db.get(_OFFSET)
        return None if stored is None else int(stored)

    def decode(self, key: bytes, value: bytes | None) -> Any:
        if value is None:
            return None
        fields = orjson.loads(value)
        if fields[0] != FORMAT_VERSION:
            raise UserError(f"a table holds format version {fields[0]}: run a newer Matchwarden")
        return self.kinds[key[: key.index(b"/")]]._make(fields)

    def row(self, key: bytes) -> Any:
        return self.decode(key, self._db.get(key))

    def look_up(self, key: bytes) -> Any:
        """A row that is written next if it is absent. Noting that spares `apply` a second read."""
        value = self._db.get(key)
        if value is None:
            self._absent.add(key)
            return None
        return self.decode(key, value)

    def rows(self, keys: list[bytes]) -> list[Any]:
        values = self.values(keys)
        return [v and self.decode(key, v) for key, v in zip(keys, values, strict=True)]

    def values(self, keys: list[bytes]) -> Any:
        return self._db.get(keys)

    def steps(self, prefix: bytes, size: int = STEP) -> Iterator[list[tuple[bytes, bytes]]]:
        """The entries under a prefix, a step at a time. The table may change between steps."""
        start = prefix
        while entries := self._scan(prefix, start, size, backwards=False):
            yield entries
            start = entries[-1][0] + b"\0"

    def below(self, prefix: bytes, suffix: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        """The last entries under a prefix that sort before `prefix + suffix`, last first."""
        entries = self._scan(prefix, prefix + suffix, limit + 1, backwards=True)
        return [entry for entry in entries if entry[0] != prefix + suffix][:limit]

    def _scan(
        self, prefix: bytes, start: bytes, limit: int, *, backwards: bool
    ) -> list[tuple[bytes, bytes]]:
        entries: list[tuple[bytes, bytes]] = []
        for entry in self._db.items(from_key=start, backwards=backwards):
            if len(entries) == limit or not entry[0].startswith(prefix):
                break
            entries.append(entry)
        return entries

    def apply(self, changes: Changes, encoded: Entries, offset: int) -> None:
        """Store rows that the changelog holds, up to `offset`, with all that follows from them."""
        keys = [key for key in changes if key not in self._absent]
        old = dict(zip(keys, self.rows(keys), strict=True))
        self._absent.difference_update(changes)
        updates = [(key, old.get(key), new) for key, new in changes.items()]
        entries = {**encoded, **self.derive(updates), _OFFSET: b"%d" % offset}
        expiring = defaultdict(list)
        for key, _, row in updates:
            if row is None:
                continue
            if row.expires_at is not None:
                expiring[row.expires_at].append(key)
            elif type(row) is ErasureRow:
                self.erased[key.removeprefix(b"erased/").decode()] = row.erased_at
        # One entry for all the rows of a write that expire together.
        for expires_at, due in expiring.items():
            entries[b"%b%015d/%016x" % (_EXPIRY, expires_at, offset)] = b" ".join(due)
        self._write(entries)

    def _write(self, entries: Entries) -> None:
        batch = WriteBatch(raw_mode=True)
        for key, value in entries.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        self._db.write(batch)

    def derive(self, updates: Sequence[Update]) -> Entries:
        """The index entries that change with these rows."""
        return {}

    def erasure_steps(self, player: str, erased_at: int) -> Iterator[Changes]:
        """What erasing a player changes, a step at a time, given the digest of their id."""
        raise NotImplementedError

    def expiry_steps(self, now: int) -> Iterator[Changes]:
        """Deletions of expired rows. Write each step before taking the next."""
        # Few at a time, since each entry lists a whole write's keys.
        for entries in self.steps(_EXPIRY, 16):
            done: Entries = {}
            keys: list[bytes] = []
            for entry, due in entries:
                if int(entry.split(b"/")[1]) > now:
                    break
                done[entry] = None
                keys += due.split()
            for start in range(0, len(keys), STEP):
                step = keys[start : start + STEP]
                # A row may be gone already, or have been written again since.
                rows = zip(step, self.rows(step), strict=True)
                yield {key: None for key, row in rows if row and row.expires_at <= now}
            self._write(done)
            if len(done) < len(entries):
                return
