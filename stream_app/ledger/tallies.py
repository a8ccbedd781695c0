"""A tally: one player's messages of one game and day, at 11 bytes for each. Pure."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import field

from stream_app.contract.events import digest
from stream_app.contract.player_data import CountedMessage
from stream_app.contract.propensity import DAY_MS, HOUR_MS, KEPT_WEEKS, WEEK_HOURS, Counts
from stream_app.contract.scores import gravity
from stream_app.kafka.fingerprints import SIZE
from stream_app.kafka.rows import Row, rounded_up

# Followed by the player's digest, the day and the game's digest. A full tally adds a suffix.
TALLY = b"tally/"
KEPT_MS = KEPT_WEEKS * WEEK_HOURS * HOUR_MS

KEPT_EDITS = 16
WHOLE_DAY = range(24)

_DAY_HOURS = len(WHOLE_DAY)
_DAY = slice(len(TALLY) + 16, len(TALLY) + 19)
# Each new message writes its tally again, so a tally stays small.
_FULL = 128
# A mark is the hour of the day, and these.
_HOUR, _ASSESSED, _TOXIC = 0x1F, 0x20, 0x40
_TOXIC_MARK, _ANY_MARK = re.compile(rb"[\x40-\x7f]"), re.compile(rb".", re.DOTALL)
_OUTSIDE, _IS_UNASSESSED, _IS_CLEAN, _IS_TOXIC = range(4)


class TallyRow(Row):
    player_id: str
    game: str | None
    # When the latest of its messages counts.
    latest: int
    # In order of arrival, 8 bytes and 1 byte for each message.
    fingerprints: bytes
    marks: bytes
    # By the message's place. They stay when it is overturned, since that can be undone.
    offences: dict[int, list[str]]
    # Two bytes for each message: the revision of its first verdict, or 0 if that named none.
    revisions: bytes = b""
    # The other revisions that were seen.
    edits: dict[int, list[int]] = field(default_factory=dict)
    # What a line that was only in doubt weighs as, once a moderator finds it toxic.
    doubts: dict[int, list[str]] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return len(self.marks) >= _FULL

    def add(
        self,
        fingerprint: bytes,
        counted_at: int,
        judged_at: int,
        *,
        assessed: bool,
        toxic: bool,
        offences: Sequence[str],
        revision: int,
    ) -> None:
        # From its arrival, if that is later, so that an old message still knows its repeats.
        expires_at = rounded_up(max(counted_at, judged_at) + KEPT_MS, DAY_MS)
        self.expires_at = max(expires_at, self.expires_at or 0)
        self.latest = max(counted_at, self.latest)
        if offences:
            self.offences[len(self.marks)] = list(offences)
        hour = counted_at // HOUR_MS % _DAY_HOURS
        self.fingerprints += fingerprint
        self.revisions = self.revisions.ljust(2 * len(self.marks), b"\0") + revision.to_bytes(2)
        self.marks += bytes([hour | assessed * _ASSESSED | toxic * _TOXIC])

    def place_of(self, fingerprint: bytes) -> int | None:
        at = self.fingerprints.find(fingerprint)
        while at > 0 and at % SIZE:
            at = self.fingerprints.find(fingerprint, at + 1)
        return None if at < 0 else at // SIZE

    def note_edit(self, place: int, revision: int) -> bool:
        """False for a text that is known, or that cannot be told from the first."""
        first = int.from_bytes(self.revisions[2 * place : 2 * place + 2])
        edits = self.edits.get(place, [])
        if not (first and revision) or revision == first or revision in edits:
            return False
        self.edits[place] = [*edits[1 - KEPT_EDITS :], revision]
        return True

    def gravity(self, place: int) -> int:
        """Of a message as it stands. It is 0 unless that is toxic."""
        return gravity(self.offences.get(place, ())) if self.marks[place] & _TOXIC else 0

    def hour_of(self, key: bytes, place: int) -> int:
        return day_of(key) * DAY_MS + (self.marks[place] & _HOUR) * HOUR_MS

    def messages(self, key: bytes, *, toxic_only: bool = False) -> Iterator[CountedMessage]:
        """With the offences that each weighs as."""
        start = day_of(key) * DAY_MS
        for found in (_TOXIC_MARK if toxic_only else _ANY_MARK).finditer(self.marks):
            place, mark = found.start(), found[0][0]
            yield CountedMessage(
                self.game,
                start + (mark & _HOUR) * HOUR_MS,
                self.fingerprints[place * SIZE : (place + 1) * SIZE].hex(),
                bool(mark & _ASSESSED),
                bool(mark & _TOXIC),
                self.offences.get(place) or self.doubts.get(place, []),
            )

    def correct(self, place: int, toxic: bool) -> None:
        """A corrected message is an assessed one."""
        marks = bytearray(self.marks)
        marks[place] = marks[place] & _HOUR | _ASSESSED | toxic * _TOXIC
        self.marks = bytes(marks)

    def count(self, counts: Counts, hours: range) -> None:
        """Add the messages of these hours of the day."""
        kinds = self.marks.translate(_kinds(hours))
        toxic = kinds.count(_IS_TOXIC)
        counts.messages += kinds.count(_IS_CLEAN) + toxic
        counts.toxic_messages += toxic
        counts.unassessed += kinds.count(_IS_UNASSESSED)
        for place, offences in self.offences.items():
            if kinds[place] == _IS_TOXIC:
                counts.categories.update(offences)


def empty_tally(player_id: str, game: str | None) -> TallyRow:
    return TallyRow(None, player_id, game, 0, b"", b"", {})


def tallies_of(player_id: str) -> bytes:
    """The prefix of a player's keys."""
    return TALLY + digest(player_id)


def open_key(prefix: bytes, game: str | None, counted_at: int) -> bytes:
    day = counted_at // DAY_MS
    return prefix + day.to_bytes(3) + (digest(game)[:8] if game else b"")


def full_key(key: bytes, tally: TallyRow) -> bytes:
    return key + b"/" + tally.fingerprints[:SIZE]


def day_of(key: bytes) -> int:
    """Counted from the epoch."""
    return int.from_bytes(key[_DAY])


def hours_within(key: bytes, hours: range) -> range:
    """Of the hours of a tally's day, those that are among `hours` from the epoch."""
    first = day_of(key) * _DAY_HOURS
    return range(max(hours.start - first, 0), min(hours.stop - first, _DAY_HOURS))


@cache
def _kinds(hours: range) -> bytes:
    def kind(mark: int) -> int:
        if mark & _HOUR not in hours:
            return _OUTSIDE
        if not mark & _ASSESSED:
            return _IS_UNASSESSED
        return _IS_TOXIC if mark & _TOXIC else _IS_CLEAN

    return bytes(map(kind, range(256)))
