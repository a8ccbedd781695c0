"""The `players` table: each counted message, and each case, in its sender's partition.

No total is ever in the changelog. A message is one row, so writing it again cannot count it
again, and a player's hourly counts are a local index over those rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any, NamedTuple, get_args

import msgspec
import orjson

from stream_app.contract.events import digest
from stream_app.contract.propensity import HOUR_MS, Counts, is_erased
from stream_app.contract.verdicts import Correction, Verdict
from stream_app.contract.worker import Case, ReviewState
from stream_app.kafka.shard import Changes, Entries, Shard, Update

_HOURS = b"~hours/"
_EVERYONE = "*"


class MessageRow(NamedTuple):
    """Under `message/PLAYER/MESSAGE`: a message's first verdict, as last corrected."""

    version: int
    expires_at: int
    player_id: str
    counted_at: int
    judged_at: int
    assessed: bool
    toxic: bool
    offences: list[str]
    corrected_at: int | None


class CaseRow(NamedTuple):
    """Under `case/PLAYER/MESSAGE`: what a moderator is shown."""

    version: int
    expires_at: int
    judged_at: int
    verdict: Verdict | None
    correction: Correction | None

    @property
    def state(self) -> ReviewState:
        if self.correction is not None:
            judged_toxic = self.verdict is not None and self.verdict["toxic"]
            return "confirmed" if self.correction["toxic"] == judged_toxic else "overturned"
        return "pending" if self.verdict and self.verdict["review"] else "unreviewed"


def message_key(player: str, message: str) -> bytes:
    return f"message/{player}/{message}".encode()


def case_key(of_message: bytes) -> bytes:
    return b"case" + of_message.removeprefix(b"message")


def without_erased(verdict: Verdict, erased: dict[str, int]) -> Verdict:
    """The verdict, less the lines of erased players in its evidence."""
    if not erased or "evidence" not in verdict:
        return verdict
    context = [
        line
        for line in verdict["evidence"]["context"]
        if (erased_at := erased.get(digest(line["player_id"]))) is None
        or not is_erased(line["sent_at"], verdict["judged_at"], erased_at)
    ]
    return {**verdict, "evidence": {**verdict["evidence"], "context": context}}


def _cursor(key: bytes, case: CaseRow) -> str:
    return f"{case.judged_at:013d}-{key[-32:].decode()}"


def _cases_prefix(player: str, state: ReviewState) -> bytes:
    return f"~cases/{player}/{state}/".encode()


def _case_entries(key: bytes, case: CaseRow) -> Iterator[bytes]:
    """Where a case is listed: by state, by sender and state, and by whom it quotes."""
    _, sender, message = key.decode().split("/")
    cursor, state = _cursor(key, case), case.state
    for player in (_EVERYONE, sender):
        yield _cases_prefix(player, state) + cursor.encode()
    if case.verdict and "evidence" in case.verdict:
        for quoted in {line["player_id"] for line in case.verdict["evidence"]["context"]}:
            yield f"~quotes/{digest(quoted)}/{message}".encode()


def _add(counts: Counts, hour: list[Any]) -> None:
    _, messages, toxic_messages, unassessed, categories = hour
    counts.messages += messages
    counts.toxic_messages += toxic_messages
    counts.unassessed += unassessed
    if categories:
        counts.categories.update(categories)


class PlayerShard(Shard):
    kinds = Shard.kinds | {b"message": MessageRow, b"case": CaseRow}  # type: ignore[operator]

    def derive(self, updates: Sequence[Update]) -> Entries:
        entries: Entries = {}
        hours: dict[bytes, list[tuple[MessageRow, int]]] = defaultdict(list)
        for key, old, new in updates:
            for row, sign in ((old, -1), (new, 1)):
                if type(row) is MessageRow:
                    hour = b"%b%b/%07d" % (_HOURS, key[8:40], row.counted_at // HOUR_MS)
                    hours[hour].append((row, sign))
                elif type(row) is CaseRow:
                    entries.update(
                        dict.fromkeys(_case_entries(key, row), key if sign > 0 else None)
                    )
        for (hour, rows), stored in zip(hours.items(), self.values(list(hours)), strict=True):
            entries[hour] = self._recounted(stored, rows)
        return entries

    @staticmethod
    def _recounted(stored: bytes | None, rows: list[tuple[MessageRow, int]]) -> bytes | None:
        """An hour's counts after adding (1) or removing (-1) messages."""
        hour: list[Any] = orjson.loads(stored) if stored else [None, 0, 0, 0, {}]
        _, messages, toxic, unassessed, categories = hour
        for row, sign in rows:
            if not row.assessed:
                unassessed += sign
                continue
            messages += sign
            if row.toxic:
                toxic += sign
                for category in row.offences:
                    categories[category] = categories.get(category, 0) + sign
                    if not categories[category]:
                        del categories[category]
        if not messages and not unassessed:
            return None
        return msgspec.json.encode((rows[0][0].player_id, messages, toxic, unassessed, categories))

    def counts(self, player_id: str, hours: range) -> Counts:
        counts = Counts()
        prefix = _HOURS + f"{digest(player_id)}/".encode()
        for key, value in self.below(prefix, b"%07d" % hours.stop, len(hours)):
            if int(key[-7:]) in hours:
                _add(counts, orjson.loads(value))
        return counts

    def all_counts(self, hours: range) -> Iterator[list[tuple[str, Counts]]]:
        """Of every player who wrote in those hours, a step at a time."""
        players: list[tuple[str, Counts]] = []
        for entries in self.steps(_HOURS):
            for key, value in entries:
                if int(key[-7:]) in hours:
                    hour = orjson.loads(value)
                    if not players or players[-1][0] != hour[0]:
                        players.append((hour[0], Counts()))
                    _add(players[-1][1], hour)
            # The last player may have more hours in the next step.
            yield players[:-1]
            del players[:-1]
        yield players

    def cases(
        self, player_id: str | None, state: ReviewState | None, before: str | None, limit: int
    ) -> list[Case]:
        player = _EVERYONE if player_id is None else digest(player_id)
        listed = [
            (entry.rpartition(b"/")[2], key)
            for each in ([state] if state else get_args(ReviewState))
            for entry, key in self.below(
                _cases_prefix(player, each), (before or "~").encode(), limit
            )
        ]
        keys = [key for _, key in nlargest(limit, listed)]
        return [
            {
                "verdict": row.verdict,
                "correction": row.correction,
                "state": row.state,
                "cursor": _cursor(key, row),
            }
            for key, row in zip(keys, self.rows(keys), strict=True)
        ]

    def erasure_steps(self, player: str, erased_at: int) -> Iterator[Changes]:
        for entries in self.steps(message_key(player, "")):
            rows = ((key, self.decode(key, value)) for key, value in entries)
            keys = [key for key, r in rows if is_erased(r.counted_at, r.judged_at, erased_at)]
            cases = [case_key(key) for key in keys]
            stored = [key for key, value in zip(cases, self.values(cases), strict=True) if value]
            # Cases first: after a crash, the messages that are left lead back to them.
            yield dict.fromkeys(stored + keys)
        for entries in self.steps(f"~quotes/{player}/".encode()):
            keys = [key for _, key in entries]
            yield {
                key: row._replace(verdict=without_erased(row.verdict, {player: erased_at}))
                for key, row in zip(keys, self.rows(keys), strict=True)
            }
