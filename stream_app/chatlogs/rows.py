"""The rows of a CSV or JSON Lines file as people save it, before they mean anything."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from stream_app.chatlogs.lines import MAX_LINE, name_of, read_lines
from stream_app.contract.errors import UserError
from stream_app.contract.events import MAX_TEXT

DEFAULT_ENCODING = "utf-8-sig"
WRONG_ENCODING = "not UTF-8: name the file's encoding, such as --encoding cp1251 or utf-16"
UNDECODED = re.compile("[\udc80-\udcff]")

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\]|$)")
_TOO_LONG = f"longer than {MAX_LINE:,} characters"

_Lines = Iterator[tuple[int, str]]


class Header(NamedTuple):
    """A CSV file's column names, or one JSON object's keys, which have no separator."""

    names: tuple[str, ...]
    separator: str | None


class RawRow(NamedTuple):
    """`number` is the line of the file on which the row starts. CSV values are all strings."""

    number: int
    header: Header
    values: list[Any]


class BadRow(NamedTuple):
    number: int
    reason: str

    def __str__(self) -> str:
        return f"row {self.number}: {self.reason}"


def read_rows(
    path: Path,
    check_header: Callable[[Header], object],
    encoding: str = DEFAULT_ENCODING,
    on_idle: Callable[[], None] | None = None,
) -> Iterator[RawRow | BadRow]:
    """Every row that is not empty.

    A CSV file's header is its first line for which `check_header` raises no `UserError`.
    """
    lines = read_lines(path, encoding, on_idle)
    above: list[tuple[int, str]] = []
    refusals: list[tuple[int, str]] = []
    for number, line in islice((pair for pair in lines if pair[1].strip()), _HEADER_WITHIN):
        above.append((number, line))
        if line.lstrip().startswith("{"):
            yield from _json_rows(chain(above, lines))
            return
        if len(above) == 1 and _JSON_ARRAY.match(line):
            raise UserError(
                f"{name_of(path)} is one JSON array: make it JSON Lines with jq -c '.[]'"
            )
        for header in _headers(line):
            try:
                check_header(header)
            except UserError as error:
                refusals.append((sum(map(bool, header.names)), f"row {number}: {error}"))
            else:
                spaced = line.count(f"{header.separator} ") == len(header.names) - 1 > 0
                yield from _csv_rows(lines, header, spaced)
                return
    if above:
        if UNDECODED.search(above[0][1]) or "\0" in above[0][1] or not refusals:
            raise UserError(f"{name_of(path)} is not CSV or JSON Lines, or is {WRONG_ENCODING}")
        # The header is most likely the first of the widest lines.
        raise UserError(f"{name_of(path)}, {max(refusals, key=lambda pair: pair[0])[1]}")


def _headers(line: str) -> Iterator[Header]:
    for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
        try:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        yield Header(tuple(name.strip() for name in names), separator)


def _json_rows(lines: _Lines) -> Iterator[RawRow | BadRow]:
    header = Header((), None)
    for number, line in lines:
        try:
            record = from_json(line.encode())
        except UnicodeError:
            yield BadRow(number, WRONG_ENCODING)
        except ValueError as error:
            if len(line) == MAX_LINE:
                yield BadRow(number, _TOO_LONG)
            elif not line.isspace():
                yield BadRow(number, f"not JSON: {str(error).partition(' at line')[0]}")
        else:
            if type(record) is not dict:
                yield BadRow(number, "not a JSON object")
                continue
            if (names := tuple(record)) != header.names:
                header = Header(names, None)
            yield RawRow(number, header, list(record.values()))


def _csv_rows(lines: _Lines, header: Header, spaced: bool) -> Iterator[RawRow | BadRow]:
    names, separator = list(header.names), header.separator or ","
    width = max(index for index, name in enumerate(names, 1) if name or index == 1)
    blank = f'{separator}" \t\r\n'
    # Lines that a quote took in. If it never closes they are read again, as rows of their own.
    taken: deque[tuple[int, str]] = deque()
    again: deque[tuple[int, str]] = deque()

    def continuation() -> Iterator[str]:
        while pair := again.popleft() if again else next(lines, None):
            taken.append(pair)
            yield pair[1]

    while pair := again.popleft() if again else next(lines, None):
        number, line = pair
        if not line.strip(blank):
            continue
        if len(line) == MAX_LINE:
            yield BadRow(number, _TOO_LONG)
            continue
        cells = line.rstrip("\r\n").split(separator)
        if spaced or '"' in line:
            source = chain([line], islice(continuation(), MAX_TEXT))
            try:
                cells = next(
                    csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
                )
            except csv.Error as error:
                again.extendleft(reversed(taken))
                # Tab-separated files often quote nothing, and then a quote is only a character.
                if separator != "\t":
                    yield BadRow(number, f"a quote is not closed or not doubled ({error})")
                    continue
            else:
                # A stray quote that a later one closes would blame one player for all between.
                if len(taken) > 1 and all(_like_a_row(text, separator, width) for _, text in taken):
                    yield BadRow(number, f"a quote takes in the rows up to {taken[-1][0]}")
                    continue
            finally:
                taken.clear()
        if len(cells) < width or any(cells[len(names) :]):
            hint = ": quote any text that holds the separator" if len(cells) > width else ""
            yield BadRow(number, f"the header has {width} cells and this row {len(cells)}{hint}")
        elif cells != names:  # Files that were joined end to end repeat their header.
            yield RawRow(number, header, cells)


def _like_a_row(line: str, separator: str, width: int) -> bool:
    """In prose, a space follows a comma."""
    return line.count(separator) - line.count(f"{separator} ") >= width - 1 > 1
