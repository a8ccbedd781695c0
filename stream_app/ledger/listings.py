"""The local indexes by which cases are found and counted. Pure.

An entry is a listing's prefix, a lane, and a case's time and name. A lane is a state, or for a
pending case its urgency, so one index serves every state and both orders.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from stream_app.contract.cases import CaseCount, CaseFilter, ReviewState
from stream_app.contract.errors import UserError
from stream_app.contract.events import digest
from stream_app.contract.propensity import is_of_game
from stream_app.ledger.cases import CASE, MOST_URGENT, NAME_BYTES, CaseRow, Facts

COUNT = b"~count/"

_LISTING = b"~l/"
_TIME_BYTES = 6
# Above any time, so that a rank is an urgency followed by a time.
_URGENCY = 10**15
_CURSOR = re.compile(r"(\d{1,16})-((?:[0-9a-f]{2}){1,14})", re.ASCII)
_LANES: list[tuple[ReviewState, int]] = [
    *(("pending", urgency) for urgency in range(MOST_URGENT + 1)),
    ("unreviewed", 0),
    ("confirmed", 0),
    ("overturned", 0),
]
_Kind = tuple[str | None, str | None, ReviewState, bool]


class Place(NamedTuple):
    """Of a case in a listing. The highest comes first."""

    rank: int
    name: bytes

    @property
    def cursor(self) -> str:
        return f"{self.rank:016d}-{self.name.hex()}"

    @property
    def key(self) -> bytes:
        return CASE + self.name


class Lane(NamedTuple):
    prefix: bytes
    # What its cases' times are raised by.
    raised: int

    def suffix_before(self, cursor: str | None) -> bytes:
        if cursor is None:
            return b"\xff"
        if not (parts := _CURSOR.fullmatch(cursor)):
            raise UserError("before: should be a page's `next`")
        if (time := int(parts[1]) - self.raised) < 0:
            return b""
        return min(time, 2 ** (8 * _TIME_BYTES) - 1).to_bytes(_TIME_BYTES) + bytes.fromhex(parts[2])

    def place(self, suffix: bytes) -> Place:
        return Place(int.from_bytes(suffix[:_TIME_BYTES]) + self.raised, suffix[_TIME_BYTES:])


@lru_cache(maxsize=1024)
def _listing(*parts: str | None) -> bytes:
    return _LISTING + digest(repr(parts))[:11]


def entries_of(key: bytes, case: CaseRow, facts: Facts) -> Iterator[bytes]:
    lane = _LANES.index((case.state, facts.urgency if case.review else 0))
    suffix = lane.to_bytes() + case.judged_at.to_bytes(_TIME_BYTES) + key[-NAME_BYTES:]
    yield _listing("player", case.player_id) + suffix
    yield _listing("match", facts.match_id) + suffix
    yield _listing("message", facts.message_id) + suffix
    for category in (None, *facts.categories):
        for game in (None, facts.game or ""):
            yield _listing("kind", category, game) + suffix


def lanes_of(wanted: CaseFilter) -> list[Lane]:
    """Of the narrowest listing that holds the wanted cases."""
    listing = _listing("kind", wanted.category, wanted.game)
    ids = {"match": wanted.match_id, "player": wanted.player_id, "message": wanted.message_id}
    for name, value in ids.items():
        listing = _listing(name, value) if value else listing
    return [
        Lane(listing + lane.to_bytes(), urgency * _URGENCY * wanted.by_urgency)
        for lane, (state, urgency) in enumerate(_LANES)
        if wanted.state in (None, state)
    ]


def is_wanted(case: CaseRow, facts: Facts, wanted: CaseFilter) -> bool:
    return (
        wanted.player_id in (None, case.player_id)
        and wanted.state in (None, case.state)
        and wanted.category in (None, *facts.categories)
        and is_of_game(facts.game, wanted.game)
        and wanted.match_id in (None, facts.match_id)
        and wanted.message_id in (None, facts.message_id)
    )


def counters_of(case: CaseRow, facts: Facts) -> Iterator[bytes]:
    for category in (None, *facts.categories):
        yield COUNT + msgspec.msgpack.encode((facts.game, category, case.state, case.toxic))


def count_of(counter: bytes, cases: int) -> CaseCount:
    return CaseCount(*msgspec.msgpack.decode(counter.removeprefix(COUNT), type=_Kind), cases)
