"""Reading the chat topic's records in the studio's own shape and encoding."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from stream_app.chatlogs.chatlog import EventReader, LogOptions
from stream_app.chatlogs.columns import Column, getters
from stream_app.chatlogs.raw import Header, RawRow
from stream_app.chatlogs.typed_files import as_json
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event, InvalidEventError
from stream_app.judging.admit import Records
from stream_app.kafka.registry import Registry, is_framed

# Stand in for the fields that finding a sender has no need of.
_OTHERS = [Column(field, "-", constant=True) for field in ("text", "match_id")]
# Each field is looked for among all of a record's keys.
_MOST_KEYS = 500


class StudioRecords(Records):
    def __init__(self, columns: Sequence[Column], registry: Registry | None) -> None:
        sources = [each.source for each in columns if not each.constant]
        if any(source == "row" or "{row}" in source for source in sources):
            raise UserError("A worker's --column cannot use {row}, since a topic has no rows.")
        self._columns, self._registry = columns, registry
        # Without an id, the same words of one player at the same time are one message. The order
        # of day and month cannot be learned from earlier records, since workers share them out.
        self._reader = EventReader(LogOptions(columns, date_order="ymd"), (), lambda said: 0)

    async def prepare(self, values: Sequence[bytes]) -> bool:
        return self._registry is None or await self._registry.learn(values)

    def read(self, value: bytes) -> Event:
        try:
            fields = self._fields(value)
            row = RawRow(0, Header(tuple(fields), None), list(fields.values()), 0)
            return self._reader.read(row).event
        except UserError as error:
            # A worker has no --start, and a time that it made up would differ in a replay.
            raise InvalidEventError(
                str(error).partition("--start")[0].removesuffix(" or ").removesuffix(": add ")
            ) from None

    def sender(self, value: bytes) -> str | None:
        with suppress(UserError):
            fields = self._fields(value)
            columns = [*self._columns, *_OTHERS]
            get = getters(tuple(fields), columns, ("player_id", "text", "match_id"))["player_id"]
            return str(get(list(fields.values()), 0)).encode(errors="replace").decode()
        return None

    def _fields(self, value: bytes) -> dict[str, Any]:
        try:
            if self._registry and is_framed(value):
                fields = as_json(self._registry.decode(value))
            else:
                fields = from_json(value)
        except (ValueError, RecursionError) as error:
            raise InvalidEventError(f"Invalid JSON: {error}") from None
        if type(fields) is not dict:
            raise InvalidEventError("The record should be an object")
        if len(fields) > _MOST_KEYS:
            raise InvalidEventError(f"The record has over {_MOST_KEYS} keys")
        return fields
