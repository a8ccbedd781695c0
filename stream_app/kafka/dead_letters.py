"""Records that get no verdict."""

import re
from base64 import b64encode
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from aiokafka import ConsumerRecord

from stream_app.contract.events import MAX_ID
from stream_app.contract.verdicts import SCHEMA_VERSION, DeadLetter
from stream_app.kafka.outbox import Record
from stream_app.kafka.topics import MAX_RECORD_BYTES

_MAX_REASON = 1000
# What is left of a record after the reason, the ids and Kafka's own framing.
_ROOM = MAX_RECORD_BYTES - 20_000
_SENDER = re.compile(
    rb"""player_?id\W{1,3}\s*+("(?:[^"\\]|\\.){1,2000}+"|[^\s"',;&}]{1,256})""", re.I
)
_MOST_SENDERS = 64


class Source(NamedTuple):
    """A record as it was received."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None

    @classmethod
    def of(cls, record: ConsumerRecord) -> "Source":
        return cls(record.topic, record.partition, record.offset, record.key, record.value)


def readable_ids(value: bytes | None) -> dict[str, Any]:
    try:
        fields = msgspec.json.decode(value or b"")
    except (ValueError, RecursionError):
        return {}
    if not isinstance(fields, dict):
        return {}
    ids = {name: fields.get(name) for name in ("message_id", "match_id", "player_id")}
    return {
        name: str(found)
        for name, found in ids.items()
        if type(found) in (str, int) and 0 < len(str(found)) <= MAX_ID
    }


def possible_senders(source: Source) -> set[str]:
    """Whoever a record may be from, also when it is cut short, wrongly encoded or a list."""
    senders = {readable_ids(source.value).get("player_id", "")}
    # Without its zeros, UTF-16 is mostly readable too.
    found = _SENDER.findall((source.value or b"").replace(b"\0", b""))
    for written in (source.key or b"", *islice(found, _MOST_SENDERS)):
        senders.add(written.decode(errors="replace"))
        with suppress(ValueError, RecursionError):
            senders.add(msgspec.json.decode(written, type=str))
    return senders - {""}


def dead_letter(source: Source, reason: str, *, withhold: bool = False) -> Record:
    """With `withhold`, the original is left out."""
    key = source.key and source.key[:_ROOM]
    room = 0 if withhold else (_ROOM - len(key or b"")) // 4 * 3
    original = source.value and source.value[:room]
    letter = DeadLetter(
        reason=reason[:_MAX_REASON],
        topic=source.topic,
        partition=source.partition,
        offset=source.offset,
        **readable_ids(source.value),
        original_base64=None if original is None else b64encode(original).decode(),
        truncated=(key, original) != (source.key, source.value),
        schema_version=SCHEMA_VERSION,
    )
    return key, msgspec.json.encode(letter)
