"""Sorted keys and values on RocksDB."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rocksdict import (
    BlockBasedOptions,
    Cache,
    DBCompressionType,
    Options,
    Rdict,
    ReadOptions,
    SliceTransform,
    WriteBatch,
    WriteOptions,
)

# Entries read in one step, so that no step holds up the loop.
STEP = 256

Entry = tuple[bytes, bytes]
# None deletes.
Entries = dict[bytes, bytes | None]

# A Bloom filter on this many bytes spares the files a scan for a player who has no rows.
_FILTERED_PREFIX = 14
# After this time a file is compacted, so a deletion reaches the bytes that it covers.
FILE_SECONDS = 7 * 86_400


@cache
def _options(dense: bool) -> Options:
    blocks = BlockBasedOptions()
    # One cache for every partition, with the filters inside it, so that memory stays flat.
    blocks.set_block_cache(Cache(32 * 2**20))
    blocks.set_cache_index_and_filter_blocks(True)
    blocks.set_bloom_filter(10, False)
    blocks.set_block_size((32 if dense else 4) * 1024)
    options = Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(blocks)
    options.set_compression_type(DBCompressionType.zstd() if dense else DBCompressionType.lz4())
    options.set_prefix_extractor(SliceTransform.create_fixed_prefix(_FILTERED_PREFIX))
    options.set_write_buffer_size(4 * 2**20)
    options.set_max_bytes_for_level_base(48 * 2**20)
    options.set_memtable_prefix_bloom_ratio(0.02)
    options.set_memtable_whole_key_filtering(True)
    options.set_manifest_preallocation_size(0)
    options.set_keep_log_file_num(2)
    return options


class Disk:
    """A crash loses the latest writes, whole and in order. The changelog brings them back."""

    def __init__(self, path: Path, *, dense: bool = False) -> None:
        """`dense` trades the speed of a read for fewer bytes."""
        self._db: Any = Rdict(str(path), _options(dense))
        self._db.set_options({"ttl": str(FILE_SECONDS)})
        self._unlogged = WriteOptions()
        self._unlogged.disable_wal = True  # type: ignore[method-assign, assignment]
        self._filtered, self._unfiltered = ReadOptions(), ReadOptions()
        self._filtered.set_prefix_same_as_start(True)
        self._unfiltered.set_total_order_seek(True)

    def close(self) -> None:
        self._db.close()

    def flush(self) -> None:
        """In the background. RocksDB then looks for old files."""
        self._db.flush(False)

    def get(self, key: bytes) -> bytes | None:
        value: bytes | None = self._db.get(key)
        return value

    def get_all(self, keys: list[bytes]) -> list[bytes | None]:
        values: list[bytes | None] = self._db.get(keys)
        return values

    def write(self, entries: Mapping[bytes, bytes | None]) -> None:
        batch = WriteBatch(raw_mode=True)
        for key, value in entries.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        self._db.write(batch, self._unlogged)

    def under(self, prefix: bytes) -> list[Entry]:
        return self._scan(prefix, prefix, -1)

    def first(self, prefix: bytes, start: bytes) -> bytes | None:
        """The first key under a prefix that is not before `start`."""
        return next((key for key, _ in self._scan(prefix, start, 1)), None)

    def steps(self, prefix: bytes, size: int = STEP) -> Iterator[list[Entry]]:
        """The entries under a prefix, a step at a time. They may change between steps."""
        start = prefix
        while entries := self._scan(prefix, start, size):
            yield entries
            start = entries[-1][0] + b"\0"

    def below(self, prefix: bytes, suffix: bytes, limit: int) -> list[Entry]:
        """The last entries under a prefix that sort before `prefix + suffix`, last first."""
        entries = self._scan(prefix, prefix + suffix, limit + 1, backwards=True)
        return [entry for entry in entries if entry[0] != prefix + suffix][:limit]

    def descending(self, prefix: bytes, suffix: bytes, size: int) -> Iterator[bytes]:
        """The suffixes of the keys that `below` gives, without end. They may change meanwhile."""
        while entries := self.below(prefix, suffix, size):
            for key, _ in entries:
                yield (suffix := key.removeprefix(prefix))
            if len(entries) < size:
                return

    def _scan(
        self, prefix: bytes, start: bytes, limit: int, *, backwards: bool = False
    ) -> list[Entry]:
        filtered = len(prefix) >= _FILTERED_PREFIX and not backwards
        entries: list[Entry] = []
        for entry in self._db.items(
            backwards, start, self._filtered if filtered else self._unfiltered
        ):
            if len(entries) == limit or not entry[0].startswith(prefix):
                break
            entries.append(entry)
        return entries
