"""A DataFrame's rows as events."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from stream_app.chatlogs.chatlog import EventReader, LogOptions
from stream_app.chatlogs.columns import Column, could_be, parse_column
from stream_app.chatlogs.typed_files import arrow_rows
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event


@runtime_checkable
class Frame(Protocol):
    """A table of pandas, Polars, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def frame_events(frame: Frame, columns: Mapping[str, str], now: int) -> list[Event]:
    import pyarrow as pa

    try:
        table = pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise UserError(f"Each column should hold one type of value: {error}") from None
    given = [parse_column(f"{field}={source}") for field, source in columns.items()]
    known = {column.field for column in given} | set(map(could_be, table.column_names))
    # Without a match each row stands alone. Without a player, none is another's sender.
    ids = [Column(field, "{row}") for field in ("message_id", "match_id", "player_id")]
    options = LogOptions([*given, *(each for each in ids if each.field not in known)], start=now)
    reader, events = EventReader(options, (), lambda said: 0), []
    for row in arrow_rows(table.column_names, table.to_batches()):
        # pandas reads an empty line of chat as a missing value.
        row.values[:] = ["" if value is None or value != value else value for value in row.values]
        try:
            events.append(reader.read(row).event)
        except UserError as error:
            raise UserError(f"Item {len(events)}: {_as_argument(error)}") from None
        if events[-1].metadata == "":
            events[-1].metadata = None
    return events


def _as_argument(error: UserError) -> str:
    hint = ' In Python, --column text=said is columns={"text": "said"}.'
    return f"{error}.{hint * ('--column' in str(error))}"
