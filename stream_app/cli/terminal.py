"""What commands write for people: chat that is safe to print, progress and bad rows."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

import orjson

from stream_app.domain.errors import UserError
from stream_app.offline.rows import BadRow

T = TypeVar("T")

# Beyond the controls that JSON escapes anyway: DEL, C1, line separators and bidi controls.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f\ud800-\udfff{_UNSAFE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
# Their first bytes in UTF-8, which are far quicker to look for.
_UNSAFE_LEADS = (b"\x7f", b"\xc2", b"\xd8", b"\xe2")


def printable(text: str) -> str:
    """Text with what could steer a terminal spelled out, as in `\\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda found: ascii(found[0])[1:-1], text)


def json_lines(records: Iterable[Any]) -> bytes:
    """JSON Lines that parse to the same values and cannot steer a terminal."""
    lines = [orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records]
    return b"".join(
        [line if line.isascii() and 0x7F not in line else _escaped(line) for line in lines]
    )


def _escaped(line: bytes) -> bytes:
    if not any(lead in line for lead in _UNSAFE_LEADS):
        return line
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode()


class Progress:
    """A count on standard error, once work has taken a while. It also reports bad rows."""

    def __init__(self, what: str) -> None:
        self.done = 0
        self.bad_rows = 0
        self._what = what
        # A line that redraws itself would garble output on the same terminal.
        self._redraw = sys.stderr.isatty() and not sys.stdout.isatty()
        self._started = time.monotonic()
        self._due = self._started + 2
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def advance(self, count: int) -> None:
        self.done += count
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + (0.2 if self._redraw else 5)
        self._clear()
        line = f"{self.done:,} {self._what} ({self.done / (now - self._started):,.0f} a second)"
        print(line, end="" if self._redraw else "\n", file=sys.stderr, flush=True)
        self._drawn = self._redraw

    def note(self, text: str) -> None:
        self._clear()
        print(printable(text), file=sys.stderr)

    def good_rows(self, rows: Iterable[T | BadRow]) -> Iterator[T]:
        """Report each bad row, and pass on the rest."""
        for row in rows:
            if isinstance(row, BadRow):
                self.bad_rows += 1
                self.note(str(row))
            else:
                yield row

    def fail_on_bad_rows(self) -> None:
        if self.bad_rows:
            rows = "1 bad row was" if self.bad_rows == 1 else f"{self.bad_rows:,} bad rows were"
            raise UserError(f"{rows} left out, as listed above; {self._what}: {self.done:,}")

    def _clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = False
