"""The rows of a file as people save it, before they mean anything."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from stream_app.chatlogs.columns import could_be
from stream_app.chatlogs.delimited import Quoting, csv_rows, headers
from stream_app.chatlogs.json_rows import json_rows
from stream_app.chatlogs.lines import name_of, read_lines
from stream_app.chatlogs.raw import (
    DEFAULT_ENCODING,
    HEADER_WITHIN,
    UNDECODED,
    WRONG_ENCODING,
    BadRow,
    CheckHeader,
    Header,
    RawRow,
)
from stream_app.chatlogs.typed_files import PARQUET, WORKBOOKS, parquet_rows, workbook_rows
from stream_app.contract.errors import UserError

_JSON = re.compile(r"\s*(?:\{|\[\s*(?:[{\]]|$))")
_PREFIXED_JSON = re.compile(r'[^{"]{1,300}\{\s*".*\}\s*')
_KINDS = "CSV, JSON, Parquet or a spreadsheet"


def read_rows(
    path: Path,
    check_header: CheckHeader,
    encoding: str = DEFAULT_ENCODING,
    on_idle: Callable[[], None] | None = None,
    quoting: Quoting = "csv",
) -> Iterator[RawRow | BadRow]:
    """Every row that is not empty.

    A table's header is its first line for which `check_header` raises no `UserError`.
    """
    if (start := _start(path)).startswith(PARQUET):
        return parquet_rows(path, check_header)
    if start.startswith(WORKBOOKS):
        return workbook_rows(path, check_header)
    return _text_rows(path, check_header, encoding, on_idle, quoting)


def _start(path: Path) -> bytes:
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(8)
    except OSError as error:
        raise UserError(f"cannot read {name_of(path)}: {error.strerror}") from None
    return b""


def _text_rows(
    path: Path,
    check_header: CheckHeader,
    encoding: str,
    on_idle: Callable[[], None] | None,
    quoting: Quoting,
) -> Iterator[RawRow | BadRow]:
    lines = read_lines(path, encoding, on_idle)
    above: list[tuple[int, str]] = []
    refusals: list[tuple[Header, str]] = []
    for number, line in islice((pair for pair in lines if pair[1].strip()), HEADER_WITHIN):
        above.append((number, line))
        if line.lstrip().startswith("{") or (len(above) == 1 and _JSON.match(line)):
            yield from json_rows(path, encoding, chain(above, lines), check_header)
            return
        for header in headers(line):
            try:
                check_header(header)
            except UserError as error:
                refusals.append((header, f"row {number}: {error}"))
            else:
                spaced = line.count(f"{header.separator} ") == len(header.names) - 1 > 0
                yield from csv_rows(lines, header, spaced, quoting)
                return
    if above:
        raise UserError(name_of(path) + _why_not([line for _, line in above], refusals))


def _why_not(lines: list[str], refusals: list[tuple[Header, str]]) -> str:
    if lines[0].encode(errors="surrogateescape").startswith((PARQUET, *WORKBOOKS)):
        return " is Parquet or a spreadsheet, which must be a plain file: no pipe, and no gzip"
    if UNDECODED.search(lines[0]) or "\0" in lines[0] or not refusals:
        return f" is not {_KINDS}, or is {WRONG_ENCODING}"
    if all(map(_PREFIXED_JSON.fullmatch, lines)):
        return " has a prefix before each line's JSON: remove it, as with sed 's/^[^{]*//'"
    # The header is most likely the first of the widest lines.
    header, refusal = max(refusals, key=lambda pair: sum(map(bool, pair[0].names)))
    widths = Counter(len(each.names) for each, _ in refusals if each.separator == header.separator)
    is_table = len(header.names) > 1 and 2 * widths[len(header.names)] > len(lines)
    has_names = any(could_be(name) for each, _ in refusals for name in each.names)
    if is_table or has_names or re.fullmatch(r"[\w.-]+", header.names[0]):
        return f", {refusal}"
    return f" is not {_KINDS}, or has no header: it needs a row for each line, under named columns"
