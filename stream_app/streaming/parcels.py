"""What the admitted topic carries."""

from typing import Any, Literal

import orjson
from pydantic import BaseModel

from stream_app.domain.events import Event, match_key
from stream_app.domain.verdicts import Erasure
from stream_app.streaming.topics import key_hash

# A parcel closes at either bound, so that it fits a Kafka record even with the longest ids.
PARCEL_TEXT = 32 * 1024
PARCEL_EVENTS = 64


class _Admitted(Event):
    """An event that was validated before, and so is read without running that Python again."""

    message_id: str
    match_id: str
    player_id: str
    sent_at: int
    team: str | None = None
    channel: str | None = None
    game: str | None = None


class Parcel(BaseModel):
    """Events of one partition's matches, packed because a record costs more than an event."""

    version: Literal[1]
    events: list[_Admitted] = []
    # The chat topic's partition and offset of each event. Empty for an event that came by HTTP.
    sources: list[tuple[int, int]] = []
    # The events, by index, whose sender was erased and whose text was left out.
    withheld: list[int] = []
    # When the first event was published.
    published_at: int
    # Names the HTTP request that waits for the verdict.
    request: str | None = None
    erasure: Erasure | None = None


def pack(published_at: int, **fields: Any) -> bytes:
    """A parcel's bytes, from fields that are valid already."""
    return orjson.dumps({"version": 1, "published_at": published_at, **fields}, default=vars)


def match_partition(event: Event, partitions: int) -> int:
    return key_hash(match_key(event.game, event.match_id)) % partitions
