"""The numbered lines of a file or a pipe, gzipped or not."""

import gzip
import io
import re
import select
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stream_app.contract.errors import UserError

STANDARD_INPUT = Path("-")
# In characters. Four times what Kafka takes in a record.
MAX_LINE = 4 * 2**20
TOO_LONG = f"longer than {MAX_LINE:,} characters"
_GZIP = b"\x1f\x8b"
_OLD_MAC = re.compile(rb"[^\r\n]*\r+[^\r\n\0]")


class _Source(io.FileIO):
    on_idle: Callable[[], None] | None = None

    def readinto(self, buffer: Any) -> int | None:
        if self.on_idle is not None and not select.select([self], [], [], 0)[0]:
            self.on_idle()
        return super().readinto(buffer)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_lines(
    path: Path, encoding: str, on_idle: Callable[[], None] | None = None, longest: int = MAX_LINE
) -> Iterator[tuple[int, str]]:
    """Each line with its ending, cut at `longest`. `on_idle` is called before waiting on a pipe.

    Bytes outside the encoding become lone surrogates, so that they spoil only their own row.
    """
    try:
        source = _Source(0, closefd=False) if path == STANDARD_INPUT else _Source(path)
    except OSError as error:
        raise UserError(f"cannot read {name_of(path)}: {error.strerror}") from None
    source.on_idle = on_idle
    number = 1
    with io.BufferedReader(source) as raw:
        try:
            binary = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            # Unless the first line ends with one, a lone carriage return is part of someone's text.
            newline = "\r" if _OLD_MAC.match(binary.peek(4096)) else "\n"
            with io.TextIOWrapper(binary, encoding, "surrogateescape", newline) as text:
                while line := text.readline(longest):
                    rest = line
                    while len(rest) == longest and rest[-1] != newline:
                        rest = text.readline(longest)
                    yield number, line
                    number += 1
        except (EOFError, UnicodeError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"cannot read {name_of(path)} from row {number} on: {error}") from None
