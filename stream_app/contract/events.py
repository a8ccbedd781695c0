"""The chat event that backends publish."""

import re
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import Annotated, Any

import msgspec
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError

from stream_app.contract.errors import UserError, describe

MAX_TEXT = 10_000
MAX_ID = 256
MAX_NAME = 100
MAX_METADATA = 1024
_MOST_BRACKETS = 128

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST_MS = 946_684_800_000  # 2000-01-01
LATEST_MS = 253_402_300_799_999  # 9999-12-31
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)", re.ASCII)
_NUMBER = re.compile(r"\d{1,20}(\.\d{1,9})?", re.ASCII)


class InvalidEventError(UserError):
    """A record is not a chat event."""


def _identifier(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _optional_identifier(value: Any) -> Any:
    return None if value == "" else _identifier(value)


def _epoch_ms(value: Any) -> int:
    if type(value) is str and _RFC_3339.fullmatch(value):
        value = (datetime.fromisoformat(value.upper()) - _EPOCH) // timedelta(milliseconds=1)
    else:
        if type(value) is str and _NUMBER.fullmatch(value):
            value = float(value)  # Protobuf's JSON form quotes 64-bit integers.
        if type(value) not in (int, float):
            raise PydanticCustomError(
                "time", "should be epoch milliseconds, or RFC 3339 with a UTC offset"
            )
        # As milliseconds these would fall in 1970, so they can only be seconds.
        if _EARLIEST_MS // 1000 <= value < 10**10:
            value *= 1000
    if not _EARLIEST_MS <= value <= LATEST_MS:
        raise PydanticCustomError("time", "should be epoch milliseconds of the years 2000 to 9999")
    return round(float(value))


def _metadata(value: Any) -> Any:
    try:
        encoded = msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError):
        raise PydanticCustomError("metadata", "should be JSON") from None
    # The second limit keeps its depth within what any JSON library reads.
    if len(encoded) > MAX_METADATA or encoded.count(b"[") + encoded.count(b"{") > _MOST_BRACKETS:
        limits = {"size": MAX_METADATA, "parts": _MOST_BRACKETS}
        cause = "should have at most {size} bytes of JSON, and {parts} arrays and objects"
        raise PydanticCustomError("metadata", cause, limits)
    return value


# Each `Meta` bounds the values that need no converting, which msgspec reads without Python.
_PLAIN_NAME = msgspec.Meta(min_length=1, max_length=MAX_ID)
_Name = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_ID), _PLAIN_NAME]
_NameOrEmpty = Annotated[str, Field(strict=True, max_length=MAX_ID), _PLAIN_NAME]
Id = Annotated[_Name, BeforeValidator(_identifier, json_schema_input_type=_Name | int)]
OptionalId = Annotated[
    _NameOrEmpty | None,
    BeforeValidator(_optional_identifier, json_schema_input_type=_NameOrEmpty | int | None),
]
Time = Annotated[
    int,
    msgspec.Meta(ge=_EARLIEST_MS, le=LATEST_MS),
    BeforeValidator(_epoch_ms),
    WithJsonSchema(
        {"anyOf": [{"type": "number"}, {"type": "string", "format": "date-time"}]},
        mode="validation",
    ),
]


@dataclass(slots=True, kw_only=True)
class Event:
    """One line of chat. Unknown fields are ignored."""

    message_id: Id
    match_id: Id
    player_id: Id
    text: Annotated[str, Field(strict=True, max_length=MAX_TEXT), msgspec.Meta(max_length=MAX_TEXT)]
    sent_at: Annotated[Time, Field(description="Epoch milliseconds, or RFC 3339.")]
    team: OptionalId = None
    channel: OptionalId = None
    game: OptionalId = None
    # Makes it a whisper.
    recipient_id: OptionalId = None
    # The studio's own JSON, which comes back on the verdict.
    metadata: Annotated[Any, AfterValidator(_metadata)] = None


EVENT_FIELDS = tuple(field.name for field in fields(Event))
_plain = msgspec.json.Decoder(Event)
_lenient = TypeAdapter(Event)


def parse_event(record: bytes | str | dict[str, Any]) -> Event:
    """Validate JSON text, or fields that are already parsed."""
    try:
        if isinstance(record, dict):
            return _lenient.validate_python(record)
        try:
            event = _plain.decode(record)
            if event.metadata is not None:
                _metadata(event.metadata)
            return event
        except (msgspec.DecodeError, ValueError, RecursionError):
            return _lenient.validate_json(record)
    except ValidationError as error:
        raise InvalidEventError(describe(error)) from None


def withheld(event: Event) -> Event:
    """Of an erased player: its ids alone."""
    return replace(event, text="", metadata=None)


def match_key(game: str | None, match_id: str) -> str:
    """Names a match. The length keeps two ids from running together."""
    return f"{len(game)}:{game}{match_id}" if game else f"0:{match_id}"


def fingerprint(game: str | None, match_id: str, player_id: str, message_id: str) -> bytes:
    """Names a message, whatever its `sent_at`, in 8 bytes."""
    match = match_key(game, match_id)
    return digest(f"{len(match)}:{match}{len(player_id)}:{player_id}{message_id}")[:8]


def digest(name: str) -> bytes:
    """A fixed-width stand-in for an id. Stored keys depend on it, so it never changes."""
    return blake2b(name.encode(), digest_size=16).digest()
