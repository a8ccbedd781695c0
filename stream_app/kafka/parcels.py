"""What the admitted topic carries."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from stream_app.contract.events import Event, match_key, withheld
from stream_app.contract.verdicts import Erasure
from stream_app.kafka.topics import key_hash

# A parcel closes at either bound, so that it fits a Kafka record even with the longest ids.
PARCEL_TEXT = 32 * 1024
PARCEL_EVENTS = 64


class Parcel(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Events of one partition's matches, packed because a record costs more than an event."""

    version: Literal[1]
    events: list[Event] = []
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
    return msgspec.json.encode(Parcel(version=1, published_at=published_at, **fields))


def pack_events(
    published_at: int, events: list[Event], erased_at: Callable[[str], int], **fields: Any
) -> bytes:
    """What erased players sent up to their erasure never reaches the topic."""
    erased = [at for at, event in enumerate(events) if event.sent_at <= erased_at(event.player_id)]
    kept = events.copy()
    for at in erased:
        kept[at] = withheld(kept[at])
    return pack(published_at, events=kept, withheld=erased, **fields)


unpack = msgspec.json.Decoder(Parcel).decode


def match_partition(game: str | None, match_id: str, partitions: int) -> int:
    return key_hash(match_key(game, match_id)) % partitions
