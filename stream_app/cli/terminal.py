"""What commands write on standard error: progress and bad rows."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

from stream_app.chatlogs.raw import BadRow
from stream_app.contract.errors import UserError
from stream_app.text.escaping import printable

T = TypeVar("T")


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
                self.bad_rows += row.rows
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
