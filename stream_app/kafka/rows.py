"""The rows that both roles' tables hold.

A row is a MessagePack array that opens with its format version and the time at which it expires.
A field can be added at the end, with a default, without a new version.
"""

from functools import cache
from typing import Any, TypeVar

import msgspec

from stream_app.contract.errors import UserError

FORMAT_VERSION = 2

HEAD = b"head"
# Each is followed by the digest of the player's id.
ERASED = b"erased/"
PURGE = b"purge/"


class Row(msgspec.Struct, array_like=True, tag=FORMAT_VERSION):
    expires_at: int | None


class HeadRow(Row):
    """The last row of every transaction."""

    # Random, and so names this changelog among all that ever had its topic's name.
    origin: bytes
    # How many other rows there are. A copy that missed a deletion has more.
    rows: int
    # How many partitions the keys were spread over.
    partitions: int
    # The offset below which each input topic is applied.
    positions: dict[str, int]
    # Whether the rows are only a part of what a migration brings.
    migrating: bool


class ErasedRow(Row):
    """All that stays of an erased player. Every partition has one, since any may quote them."""

    erased_at: int


class PurgeRow(Row):
    """An erased player whose lines may still be in other rows."""

    player_id: str
    erased_at: int
    # The erasure's place in its topic.
    offset: int


R = TypeVar("R", bound=Row)

encode = msgspec.msgpack.Encoder().encode


@cache
def _decoder(kind: type[Row]) -> Any:
    return msgspec.msgpack.Decoder(kind).decode


def decode(value: bytes, kind: type[R]) -> R:
    try:
        row: R = _decoder(kind)(value)
    except msgspec.DecodeError as error:
        raise UserError(
            f"a table holds a row that is not of format version {FORMAT_VERSION} ({error}): "
            "run a newer Matchwarden"
        ) from None
    return row


def rounded_up(time: int, step: int) -> int:
    """Rows that expire together share one entry of the expiry index."""
    return (time // step + 1) * step
