"""Rows of counts as Parquet, in which ids are text and so stay exact."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# A row group's, which bounds the memory that an export takes.
_ROWS = 20_000


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self.chunks.append(bytes(chunk))
        return len(chunk)


class ParquetStream:
    """Each call returns the file's next bytes. Without those of `end`, no reader opens it."""

    def __init__(self, columns: Sequence[str]) -> None:
        # Only here, since it would slow every start and take 30 MB.
        import pyarrow as pa
        import pyarrow.parquet as pq

        types = {
            **dict.fromkeys(("player_id", "game", "day", "category"), pa.string()),
            **dict.fromkeys(("propensity", "lower_bound", "low", "high"), pa.float64()),
            **dict.fromkeys(("until", "as_of"), pa.timestamp("ms", "UTC")),
        }
        schema = pa.schema([(name, types.get(name, pa.int64())) for name in columns])
        self._table = lambda rows: pa.Table.from_pylist(rows, schema)
        self._sink = _Sink()
        self._writer = pq.ParquetWriter(self._sink, schema)
        self._rows: list[Mapping[str, Any]] = []

    def add(self, rows: Iterable[Mapping[str, Any]]) -> bytes:
        self._rows += rows
        if len(self._rows) >= _ROWS:
            self._write()
        return self._taken()

    def end(self) -> bytes:
        self._write()
        self._writer.close()
        return self._taken()

    def _write(self) -> None:
        self._writer.write_table(self._table(self._rows))
        self._rows = []

    def _taken(self) -> bytes:
        chunks, self._sink.chunks = self._sink.chunks, []
        return b"".join(chunks)
