"""The ledger's table: each player's tallies and cases, in their own partition."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from pathlib import Path

from stream_app.contract.propensity import Counts
from stream_app.contract.roles import Case, ReviewState
from stream_app.kafka.disk import Entries
from stream_app.kafka.fingerprints import Fingerprints
from stream_app.kafka.rows import PurgeRow, decode
from stream_app.kafka.shard import Shard, Steps
from stream_app.ledger.cases import (
    CASE,
    QUEUE,
    STATES,
    CaseRow,
    listed_key,
    listed_under,
    listing,
    place_in_listing,
)
from stream_app.ledger.tallies import TALLY, TallyRow, hours_within, tallies_of

_CACHE_BYTES = 12 * 2**20
# About what a player takes in the cache besides their fingerprints, and a message that is added.
_PLAYER_BYTES, _ADDED_BYTES = 600, 24
_PLAYER = len(tallies_of(""))


class PlayerShard(Shard):
    dense = True

    def __init__(self, path: Path, partitions: int) -> None:
        super().__init__(path, partitions)
        # Players' fingerprints, by the prefix of their tallies.
        self._counted: dict[bytes, Fingerprints] = {}
        self._cached_bytes = 0

    def index(self, key: bytes, old: bytes | None, new: bytes | None) -> Entries:
        entries: Entries = {}
        if key.startswith(CASE):
            for row, value in ((old, None), (new, b"")):
                if row:
                    entries |= dict.fromkeys(listed_under(key, decode(row, CaseRow)), value)
        return entries

    # For the fold

    def take_over(self) -> None:
        super().take_over()
        self._counted, self._cached_bytes = {}, 0

    def counted(self, prefix: bytes) -> Fingerprints:
        """Of a player's messages. The caller adds to it each one that it puts in a tally."""
        # The disk can bring back only what is written.
        if self._cached_bytes > _CACHE_BYTES and not self.unwritten:
            self._counted, self._cached_bytes = {}, 0
        if (counted := self._counted.get(prefix)) is None:
            tallies = (decode(value, TallyRow) for _, value in self.disk.under(prefix))
            packed = b"".join(tally.fingerprints for tally in tallies)
            counted = self._counted[prefix] = Fingerprints(packed)
            self._cached_bytes += _PLAYER_BYTES + len(packed)
        self._cached_bytes += _ADDED_BYTES
        return counted

    def find(self, player_id: str, fingerprint: bytes) -> tuple[bytes, TallyRow, int] | None:
        """A counted message's tally, with its key and the message's place in it."""
        for key in sorted(self.keys_under(tallies_of(player_id)), reverse=True):
            tally = self.row(key, TallyRow)
            if tally and (place := tally.place_of(fingerprint)) is not None:
                return key, tally, place
        return None

    def forget(self, player_id: str) -> None:
        """Delete a player's own rows."""
        prefix = tallies_of(player_id)
        listed = (self.disk.under(listing(player_id, state)) for state in STATES)
        keys = {listed_key(entry) for entries in listed for entry, _ in entries}
        for key in self.unwritten_under(CASE):
            if (case := self.row(key, CaseRow)) and case.player_id == player_id:
                keys.add(key)
        for key in keys | self.keys_under(prefix):
            self.put(key, None)
        self._counted[prefix] = Fingerprints()

    def purge_steps(self, purges: Mapping[str, PurgeRow]) -> Steps:
        """Reads every case. An index of whom each quotes would need up to 24 entries a case."""
        for entries in self.disk.steps(CASE):
            for key, value in entries:
                quotes = not purges.keys().isdisjoint(decode(value, CaseRow).quoted)
                if quotes and (case := self.row(key, CaseRow)):
                    case.quote(case.lines(), self.erased_at)
                    self.put(key, case)
            yield False

    def expire(self, keys: Sequence[bytes]) -> None:
        for key in keys:
            counted = self._counted.get(key[:_PLAYER])
            if counted and (tally := self.row(key, TallyRow)):
                counted.remove(tally.fingerprints)
        super().expire(keys)

    # For the routes, which see only what is written

    def counts(self, player_id: str, hours: range) -> Counts:
        counts = Counts()
        for key, value in self.disk.under(tallies_of(player_id)):
            if within := hours_within(key, hours):
                decode(value, TallyRow).count(counts, within)
        return counts

    def all_counts(self, hours: range) -> Iterator[list[tuple[str, Counts]]]:
        """Of every player who wrote in those hours, a step at a time."""
        players: list[tuple[str, Counts]] = []
        for entries in self.disk.steps(TALLY):
            for key, value in entries:
                if within := hours_within(key, hours):
                    tally = decode(value, TallyRow)
                    if not players or players[-1][0] != tally.player_id:
                        players.append((tally.player_id, Counts()))
                    tally.count(players[-1][1], within)
            # The last player may have more tallies in the next step.
            yield _who_wrote(players[:-1])
            del players[:-1]
        yield _who_wrote(players)

    def cases(
        self, player_id: str | None, state: ReviewState | None, before: str | None, limit: int
    ) -> list[Case]:
        prefixes = [listing(player_id, each) for each in ([state] if state else STATES)]
        if in_queue := state == "pending" and player_id is None:
            prefixes = [QUEUE]
        listed = [
            entry.removeprefix(prefix)
            for prefix in prefixes
            for entry, _ in self.disk.below(prefix, place_in_listing(before), limit)
        ]
        keys = map(listed_key, nlargest(limit, listed))
        cases = ((key, self.stored(key, CaseRow)) for key in keys)
        return [case.shown(key, in_queue=in_queue) for key, case in cases if case]


def _who_wrote(players: list[tuple[str, Counts]]) -> list[tuple[str, Counts]]:
    return [(name, counts) for name, counts in players if counts.messages or counts.unassessed]
