"""Quoted lines by column, which compresses far better than by line. Pure."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import msgspec

from stream_app.contract.verdicts import EvidenceLine


class _Columns(msgspec.Struct, array_like=True):
    message_ids: list[str]
    # Places in the list of senders.
    senders: list[int]
    # Each line's `sent_at`, less that of the line before.
    delays: list[int]
    teams: list[str | None]
    channels: list[str | None]
    texts: list[str]


def packed(lines: Sequence[EvidenceLine], senders: dict[str, int]) -> bytes:
    """`senders` gains a place for each one that is new."""
    if not lines:
        return b""
    columns = _Columns(
        [line.message_id for line in lines],
        [senders.setdefault(line.player_id, len(senders)) for line in lines],
        [now - then for then, now in pairwise([0, *(line.sent_at for line in lines)])],
        [line.team for line in lines],
        [line.channel for line in lines],
        [line.text for line in lines],
    )
    return msgspec.msgpack.encode(columns)


def unpacked(quotes: bytes, senders: Sequence[str]) -> list[EvidenceLine]:
    if not quotes:
        return []
    columns = msgspec.msgpack.decode(quotes, type=_Columns)
    return list(
        map(
            EvidenceLine,
            columns.message_ids,
            map(senders.__getitem__, columns.senders),
            accumulate(columns.delays),
            columns.teams,
            columns.channels,
            columns.texts,
        )
    )
