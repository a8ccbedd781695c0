"""The rows of Parquet files, DataFrames and spreadsheets, whose cells have types of their own."""

import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import count, islice
from pathlib import Path
from typing import Any
from uuid import UUID

from stream_app.chatlogs.raw import HEADER_WITHIN, CheckHeader, Header, RawRow
from stream_app.contract.errors import UserError

# How the files start. The last is that of an old .xls.
PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

# Unpacked. A sheet is read whole.
_LARGEST_WORKBOOK = 2 * 10**9
# A spreadsheet keeps 15 digits of a number.
_EXACT = 10**15


def as_json(value: Any) -> Any:
    """The value that a JSON log would have in its place."""
    match value:
        case float():
            # A column of whole numbers turns into floats when one is missing.
            return int(value) if value.is_integer() and abs(value) < 2**53 else value
        case dict():
            return {str(key): as_json(each) for key, each in value.items()}
        case list() | tuple():
            return list(map(as_json, value))
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():f}s"
        case bytes():
            return value.decode(errors="surrogateescape")
        case Decimal() | UUID():
            return str(value)
    return value


def arrow_rows(names: list[str], batches: Iterable[Any]) -> Iterator[RawRow]:
    import pyarrow as pa

    header, places = Header(tuple(names), None), count(1)
    for batch in batches:
        columns = (
            # Python's own times have no nanoseconds.
            column.cast(pa.timestamp("us", column.type.tz), safe=False)
            if pa.types.is_timestamp(column.type)
            else column
            for column in batch.columns
        )
        for values in zip(*(column.to_pylist() for column in columns), strict=True):
            place = next(places)
            yield RawRow(place, header, list(map(as_json, values)), place)


def parquet_rows(path: Path, check_header: CheckHeader) -> Iterator[RawRow]:
    # Only here, since it would slow every start.
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            try:
                check_header(Header(tuple(names), None))
            except UserError as error:
                raise UserError(f"{path}: {error}") from None
            rows = arrow_rows(names, file.iter_batches(4096))
            yield from (row for row in rows if any(value is not None for value in row.values))
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise UserError(f"cannot read {path} as Parquet: {error}") from None


def workbook_rows(path: Path, check_header: CheckHeader) -> Iterator[RawRow]:
    """Of every sheet that has the header."""
    from python_calamine import CalamineError, CalamineWorkbook

    refusals: list[tuple[int, str]] = []
    places, found = count(1), False
    try:
        _check_size(path)
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as workbook,
        ):
            for name in workbook.sheet_names:
                cells = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                rows = ((number, list(map(_shown, row))) for number, row in enumerate(cells, 1))
                if header := _header(rows, check_header, f"sheet {name!r}", refusals):
                    found = True
                    for number, values in rows:
                        place = next(places)
                        if "".join(values).strip() and tuple(values) != header.names:
                            yield RawRow(number, header, values, place)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} cannot be read as a spreadsheet ({error}): unpack a ZIP archive first"
        ) from None
    if refusals and not found:
        raise UserError(f"{path}, {max(refusals, key=lambda pair: pair[0])[1]}")


def _header(
    rows: Iterator[tuple[int, list[str]]],
    check_header: CheckHeader,
    sheet: str,
    refusals: list[tuple[int, str]],
) -> Header | None:
    for number, values in islice((row for row in rows if any(row[1])), HEADER_WITHIN):
        header = Header(tuple(value.strip() for value in values), ",")
        try:
            check_header(header)
        except UserError as error:
            refusals.append((sum(map(bool, values)), f"{sheet}, row {number}: {error}"))
        else:
            return header
    return None


def _check_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _LARGEST_WORKBOOK:
                raise UserError(f"{path} unpacks to over 2 GB: save it as CSV")


def _shown(cell: Any) -> str:
    """As the spreadsheet would save it in CSV, so that both give the same result."""
    if type(cell) in (int, float) and abs(cell) >= _EXACT:
        return f"{cell:.14E}"
    return str(cell).upper() if type(cell) is bool else str(as_json(cell))
