"""Temporary databases, which keep memory small on logs of any length."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b

from stream_app.contract.errors import UserError


@contextmanager
def scratch_database(*schemas: str) -> Iterator[sqlite3.Connection]:
    """SQLite unlinks its file at once, so no chat is left on disk however the process ends."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("PRAGMA journal_mode = OFF")
            for schema in schemas:
                database.execute(schema)
            yield database
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot write a temporary file ({error}): set TMPDIR") from None


def fingerprint(content: bytes) -> bytes:
    return blake2b(content, digest_size=12).digest()


class Occurrences:
    """Counts fingerprints exactly. Older ones move to disk, behind a Bloom filter."""

    SCHEMA = "CREATE TABLE tally (key BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID"

    def __init__(self, database: sqlite3.Connection, in_memory: int = 200_000) -> None:
        self._database = database
        self._in_memory = in_memory
        self._recent: dict[bytes, int] = {}
        self._filter = bytearray()

    def add(self, key: bytes) -> int:
        """How often the key was added before."""
        count = self._recent.get(key) or (self._stored(key) if self._filter else 0)
        self._recent[key] = count + 1
        if len(self._recent) > self._in_memory:
            self._spill()
        return count

    def _stored(self, key: bytes) -> int:
        index, bits = _filter_bits(key)
        if self._filter[index] & bits != bits:
            return 0
        row = self._database.execute("SELECT count FROM tally WHERE key = ?", (key,)).fetchone()
        return int(row[0]) if row else 0

    def _spill(self) -> None:
        self._filter = self._filter or bytearray(2**24)
        for index, bits in map(_filter_bits, self._recent):
            self._filter[index] |= bits
        self._database.executemany("REPLACE INTO tally VALUES (?, ?)", sorted(self._recent.items()))
        self._recent.clear()


def _filter_bits(key: bytes) -> tuple[int, int]:
    return int.from_bytes(key[:3]), 1 << (key[3] & 7) | 1 << (key[4] & 7)
