"""The ledger's table: each player's tallies, cases and sanctions, in their own partition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from stream_app.contract.cases import CaseFilter
from stream_app.contract.events import digest
from stream_app.kafka.disk import Entries
from stream_app.kafka.fingerprints import Fingerprints
from stream_app.kafka.rows import PurgeRow, decode
from stream_app.kafka.shard import Shard, Steps
from stream_app.ledger.cases import CASE, NAME_BYTES, PAST, REPORT, CaseRow
from stream_app.ledger.listings import COUNT, counters_of, entries_of, lanes_of
from stream_app.ledger.tallies import TALLY, TallyRow, tallies_of

# Followed by the digests of the player and of the sanction's id.
SANCTION = b"sanction/"
# Sanctions and lifts that are not yet published, in order.
OUTGOING = b"outgoing/"

_CACHE_BYTES = 12 * 2**20
# About what a player takes in the cache besides their fingerprints, and a message that is added.
_PLAYER_BYTES, _ADDED_BYTES = 600, 24
_PLAYER = len(tallies_of(""))


class PlayerShard(Shard):
    dense = True
    indexes = 1

    def __init__(self, path: Path, partitions: int) -> None:
        super().__init__(path, partitions)
        # Players' fingerprints, by the prefix of their tallies.
        self._counted: dict[bytes, Fingerprints] = {}
        self._cached_bytes = 0
        self.case_counts = Counter({key: int(value) for key, value in self.disk.under(COUNT)})
        self.has_outgoing = False

    def index(self, key: bytes, old: bytes | None, new: bytes | None) -> Entries:
        entries: Entries = {}
        if key.startswith(CASE):
            for row, value, step in ((old, None, -1), (new, b"", 1)):
                if row:
                    case = decode(row, CaseRow)
                    facts = case.facts()
                    entries |= dict.fromkeys(entries_of(key, case, facts), value)
                    for counter in counters_of(case, facts):
                        cases = self.case_counts[counter] = self.case_counts[counter] + step
                        entries[counter] = b"%d" % cases if cases else None
        return entries

    def take_over(self) -> None:
        super().take_over()
        self.has_outgoing = True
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

    def case_keys(self, player_id: str) -> set[bytes]:
        """Written or not. Some may have been deleted since."""
        listed = (self.disk.under(lane.prefix) for lane in lanes_of(CaseFilter(player_id)))
        keys = {CASE + entry[-NAME_BYTES:] for entries in listed for entry, _ in entries}
        for key in self.unwritten_under(CASE):
            if (case := self.row(key, CaseRow)) and case.player_id == player_id:
                keys.add(key)
        return keys

    def forget(self, player_id: str) -> None:
        """Delete a player's own rows."""
        own = (
            self.keys_under(kind + digest(player_id)) for kind in (TALLY, PAST, REPORT, SANCTION)
        )
        for key in self.case_keys(player_id).union(*own):
            self.put(key, None)
        self._counted[tallies_of(player_id)] = Fingerprints()

    def purge_steps(self, purges: Mapping[str, PurgeRow]) -> Steps:
        """Reads every case. An index of whom each quotes would need up to 24 entries a case."""
        for entries in self.disk.steps(CASE):
            for key, value in entries:
                names = not purges.keys().isdisjoint(decode(value, CaseRow).others())
                if names and (case := self.row(key, CaseRow)):
                    case.quote(*case.lines(), self.erased_at)
                    case.reports = [each for each in case.reports if each.reporter_id not in purges]
                    self.put(key, case)
            yield False

    def expire(self, keys: Sequence[bytes]) -> None:
        for key in keys:
            counted = self._counted.get(key[:_PLAYER])
            if counted and (tally := self.row(key, TallyRow)):
                counted.remove(tally.fingerprints)
        super().expire(keys)
