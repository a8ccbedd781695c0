"""A chat log as events."""

import marshal
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import orjson

from stream_app.chatlogs.columns import Column, Getter, OptionNeededError, getters
from stream_app.chatlogs.delimited import Quoting
from stream_app.chatlogs.lines import name_of
from stream_app.chatlogs.raw import (
    DEFAULT_ENCODING,
    UNDECODED,
    WRONG_ENCODING,
    BadRow,
    Header,
    RawRow,
)
from stream_app.chatlogs.rows import read_rows
from stream_app.chatlogs.scratch import Occurrences, fingerprint, scratch_database
from stream_app.chatlogs.times import MAX_CLOCK_MS, DateOrder, TimeReader
from stream_app.contract.errors import UserError
from stream_app.contract.events import EVENT_FIELDS, Event, parse_event

__all__ = ["BadRow", "EventReader", "LogOptions", "Row", "read_log", "tidy_ids"]

_IDS = ("message_id", "match_id", "player_id", "team", "channel", "game", "recipient_id")
# How a spreadsheet saves a number of 12 digits or more, such as a Steam id.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+[1-9]\d")
# When this many rows need an option before any can be read, the file needs it.
_PATIENCE = 20
_TIMELY = re.compile(r"(?i:time|date|stamp|[ _](?:at|ts)$)|[a-z]At$")


@dataclass(frozen=True)
class LogOptions:
    columns: Sequence[Column] = ()
    # Epoch milliseconds at which match clocks read zero, and of rows that have no time.
    start: int | None = None
    sort: bool = False
    date_order: DateOrder | None = None
    encoding: str = DEFAULT_ENCODING
    quoting: Quoting = "csv"


class Row(NamedTuple):
    """`extras` holds those of the fields asked for that the log has, as it spells them."""

    number: int
    event: Event
    extras: dict[str, Any]


def read_log(
    path: Path,
    options: LogOptions,
    extras: Sequence[str] = (),
    on_idle: Callable[[], None] | None = None,
) -> Iterator[Row | BadRow]:
    """Every row of a file, or of standard input for `-`, as an event or with its fault.

    `on_idle` is called before waiting for more of a pipe.
    """
    rows = _read(path, options, extras, on_idle)
    return _in_time_order(rows) if options.sort else rows


def _read(
    path: Path, options: LogOptions, extras: Sequence[str], on_idle: Callable[[], None] | None
) -> Iterator[Row | BadRow]:
    with scratch_database(Occurrences.SCHEMA) as database:
        reader = EventReader(options, extras, Occurrences(database).add)
        raw_rows = read_rows(path, reader.getters, options.encoding, on_idle, options.quoting)
        # Until a row is read, those that need an option may mean that the whole log does. A file
        # then gets one error and not one a row, but a pipe is answered as it comes.
        doubts: list[BadRow] | None = []
        live = not path.is_file()
        for raw in raw_rows:
            try:
                row = raw if isinstance(raw, BadRow) else reader.read(raw)
            except UserError as error:
                row = BadRow(raw.number, str(error))
                if doubts is not None and isinstance(error, OptionNeededError):
                    doubts.append(row)
                    if len(doubts) == _PATIENCE:
                        break
                    if not live:
                        continue
            if doubts is not None and isinstance(row, Row):
                yield from () if live else doubts
                doubts = None
            yield row
        if doubts and (not live or len(doubts) == _PATIENCE):
            raise UserError(f"{name_of(path)}, {doubts[0]}")


class EventReader:
    def __init__(
        self, options: LogOptions, extras: Sequence[str], twins: Callable[[bytes], int]
    ) -> None:
        """`twins` says how many rows without an id have said the same before."""
        self._options = options
        self._extras = extras
        self._twins = twins
        self._times = TimeReader(options.date_order)
        self.getters = lru_cache(maxsize=256)(self._getters)

    def _getters(self, header: Header) -> dict[str, Getter]:
        return getters(header.names, self._options.columns, [*EVENT_FIELDS, *self._extras])

    def read(self, raw: RawRow) -> Row:
        number, header, values, place = raw
        fields = {field: get(values, place) for field, get in self.getters(header).items()}
        if header.separator:
            tidy_ids(fields)
        time = None
        if "sent_at" in fields:
            time = self._times.read(fields["sent_at"], decimal_comma=header.separator == ";")
        fields["sent_at"] = self._anchored(time, fields, header)
        if unnamed := fields.get("message_id") in (None, ""):
            fields["message_id"] = "?"
        try:
            event = parse_event(fields)
        except UserError:
            if any(type(value) is str and UNDECODED.search(value) for value in fields.values()):
                raise OptionNeededError(WRONG_ENCODING) from None
            self._refuse_objects(fields, header, values)
            raise
        if unnamed:
            event.message_id = self._derived_id(event, time)
        return Row(number, event, {name: fields[name] for name in self._extras if name in fields})

    def _refuse_objects(self, fields: dict[str, Any], header: Header, values: list[Any]) -> None:
        for field, value in fields.items():
            if type(value) is dict and field != "metadata" and field not in self._extras:
                given = [column.source for column in self._options.columns if column.field == field]
                found = [
                    name for name, each in zip(header.names, values, strict=True) if each is value
                ]
                name, keys = [*given, *found][0], ", ".join(map(repr, list(value)[:20]))
                raise OptionNeededError(
                    f"{name!r} is an object with the keys {keys}: "
                    f"add --column {shlex.quote(f'{field}={name}.KEY')}"
                ) from None

    def _anchored(self, time: int | None, fields: dict[str, Any], header: Header) -> int:
        if time is not None and time > MAX_CLOCK_MS:
            return time
        if self._options.start is None:
            cause = (
                "no sent_at" if time is None else f"sent_at {fields['sent_at']} is a match clock"
            )
            named = [name for name in header.names if time is None and _TIMELY.search(name)]
            column = f"--column {shlex.quote(f'sent_at={named[0]}')} or " if named else ""
            raise OptionNeededError(
                f"{cause}: add {column}--start now, or a time such as 2026-03-04T18:00Z"
            )
        return self._options.start + (time or 0)

    def _derived_id(self, event: Event, time: int | None) -> str:
        """From what the row says, not where it stands, how it was saved or when it is replayed.

        A log that was replayed once must count once for ever, so this never changes.
        """
        text = unicodedata.normalize("NFC", " ".join(event.text.split()))
        said = [event.game, event.match_id, event.player_id, time, text]
        key = fingerprint(orjson.dumps(said))
        twins = self._twins(key)
        return f"{key.hex()}-{twins}" if twins else key.hex()


def tidy_ids(fields: dict[str, Any]) -> None:
    for field in _IDS:
        if type(value := fields.get(field)) is str:
            fields[field] = value.strip() or value
            if "E+" in value and _ROUNDED.search(value):
                raise UserError(
                    f"{field} {value[:40]} was rounded by a spreadsheet: save it as text"
                )


def _in_time_order(rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """Bad rows first. Rows of the same time keep their order."""
    with scratch_database("CREATE TABLE rows (sent_at, number, row)") as database:
        for row in rows:
            if isinstance(row, BadRow):
                yield row
            else:
                stored = marshal.dumps((msgspec.json.encode(row.event), row.extras))
                database.execute(
                    "INSERT INTO rows VALUES (?, ?, ?)", (row.event.sent_at, row.number, stored)
                )
        query = "SELECT number, row FROM rows ORDER BY sent_at, rowid"
        for number, stored in database.execute(query):
            event, extras = marshal.loads(stored)
            yield Row(number, parse_event(event), extras)
