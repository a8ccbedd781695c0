"""The rows of a file whose cells are separated by commas, semicolons, tabs or bars."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal

from stream_app.chatlogs.lines import MAX_LINE, TOO_LONG
from stream_app.chatlogs.raw import BadRow, Header, Lines, RawRow
from stream_app.contract.events import MAX_TEXT

# `backslash` is how MySQL and PostgreSQL write a table.
Quoting = Literal["csv", "none", "backslash"]

_SEPARATORS = ",;\t|"
_OFTEN_UNQUOTED = "\t|"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def headers(line: str) -> Iterator[Header]:
    for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
        try:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        yield Header(tuple(name.strip() for name in names), separator)


def csv_rows(
    lines: Lines, header: Header, spaced: bool, quoting: Quoting
) -> Iterator[RawRow | BadRow]:
    names, separator = list(header.names), header.separator or ","
    width = max(index for index, name in enumerate(names, 1) if name or index == 1)
    blank, splitter = f'{separator}" \t\r\n', _Splitter(lines, separator, width, spaced, quoting)
    place = 0
    for number, line in splitter.lines():
        place += separator in line or not line.isspace()
        if not line.strip(blank):
            continue
        cells = BadRow(number, TOO_LONG) if len(line) == MAX_LINE else splitter.cells(number, line)
        if isinstance(cells, BadRow):
            yield cells
        elif len(cells) < width or any(cells[len(names) :]):
            hint = ": quote any text that holds the separator" if len(cells) > width else ""
            yield BadRow(number, f"the header has {width} cells and this row {len(cells)}{hint}")
        elif cells != names:  # Files that were joined end to end repeat their header.
            yield RawRow(number, header, cells, place)


class _Splitter:
    def __init__(
        self, lines: Lines, separator: str, width: int, spaced: bool, quoting: Quoting
    ) -> None:
        self._lines, self._separator, self._width = lines, separator, width
        self._spaced, self._quoting = spaced, quoting
        # Lines that a quote took in and never closed. They are read again, as rows of their own.
        self._again: deque[tuple[int, str]] = deque()

    def lines(self) -> Lines:
        while pair := self._again.popleft() if self._again else next(self._lines, None):
            yield pair

    def cells(self, number: int, line: str) -> list[str] | BadRow:
        separator, taken = self._separator, []
        if self._quoting == "backslash":
            return self._escaped(line)
        plain = line.rstrip("\r\n").split(separator)
        if self._quoting == "none" or not (self._spaced or '"' in line):
            return plain

        def continuation() -> Iterator[str]:
            for pair in islice(self.lines(), MAX_TEXT):
                taken.append(pair)
                yield pair[1]

        source = chain([line], continuation())
        try:
            cells = next(
                csv.reader(source, delimiter=separator, skipinitialspace=self._spaced, strict=True)
            )
        except csv.Error as error:
            self._again.extendleft(reversed(taken))
            if separator in _OFTEN_UNQUOTED:
                # No writer that quotes its cells makes this line, so this one quotes none.
                self._quoting = "none"
                return plain
            escapes = ": for backslash escapes, add --quoting backslash" * ('\\"' in line)
            return BadRow(number, f"a quote is not closed or not doubled ({error}){escapes}")
        # A stray quote that a later one closes would blame one player for all between. To split
        # them instead would let a player forge a row.
        rows = [text for _, text in taken if not text.isspace()]
        if rows and all(map(self._like_a_row, rows if len(rows) > 1 else [line, *rows])):
            cause = f"a quote takes in the rows up to {taken[-1][0]}"
            return BadRow(
                number, f"{cause}: if no cell is quoted, add --quoting none", 1 + len(rows)
            )
        return cells

    def _like_a_row(self, line: str) -> bool:
        """In prose, a space follows a comma."""
        separator = self._separator
        if separator == "\t":
            return line.count(separator) >= self._width - 1 > 0
        return line.count(separator) - line.count(f"{separator} ") >= self._width - 1 > 1

    def _escaped(self, line: str) -> list[str]:
        # A line break within a cell follows a backslash.
        for _ in range(MAX_TEXT):
            ending = line.removesuffix("\n")
            if (len(ending) - len(ending.rstrip("\\"))) % 2 == 0 or not (
                more := next(self.lines(), None)
            ):
                break
            line += more[1]
        separator = re.escape(self._separator)
        # Between tabs, a quote is only a character.
        quote = "(?!)" if self._separator == "\t" else '"'
        cell = (
            rf"(?s)(?:{quote}((?:[^\x22\\]|\\.)*+){quote}|((?:[^{separator}\\]|\\.)*+)){separator}"
        )
        found = re.findall(cell, line.rstrip("\r\n") + self._separator)
        return [_unescaped(text or ("" if bare == "\\N" else bare)) for text, bare in found]


def _unescaped(cell: str) -> str:
    return _ESCAPE.sub(lambda found: _ESCAPES.get(found[1], found[1]), cell)
