"""Giving a log's events the contexts that the stream would give them."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count

import orjson
from msgspec import msgpack

from stream_app.chatlogs.scratch import Occurrences, fingerprint, scratch_database
from stream_app.contract.events import Event, match_key
from stream_app.contract.utterances import Line, Utterance
from stream_app.moderation.context import place_in_context
from stream_app.policy.rules import Policy


def utterances(events: Iterable[Event], policy: Policy | None = None) -> Iterator[Utterance]:
    """Each event with its context, in order."""
    with contexts(policy) as next_utterance:
        yield from map(next_utterance, events)


@contextmanager
def contexts(
    policy: Policy | None = None, in_memory: int = 50_000
) -> Iterator[Callable[[Event], Utterance]]:
    """Gives a log's next event its context. What is `in_memory` events old waits on disk."""
    with scratch_database(Occurrences.SCHEMA, _Matches.SCHEMA) as database:
        messages = Occurrences(database, 4 * in_memory)
        matches = _Matches(database)
        counter = count(1)

        def next_utterance(event: Event) -> Utterance:
            if next(counter) % in_memory == 0:
                matches.spill_idle()
            match = match_key(event.game, event.match_id)
            message = fingerprint(orjson.dumps([match, event.player_id, event.message_id]))
            return place_in_context(
                event,
                matches.lines(match),
                repeat=messages.add(message) > 0,
                seen_by=policy.seen_by(event) if policy else None,
                pushed_out=lambda player_id: matches.lines(f"by {match_key(player_id, match)}"),
            )

        yield next_utterance


class _Matches:
    """Each match's kept lines. A log never says that a match is over, so none is dropped."""

    SCHEMA = "CREATE TABLE matches (match BLOB PRIMARY KEY, lines BLOB)"

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._active: dict[str, list[Line]] = {}
        self._idle: dict[str, list[Line]] = {}
        self._spilled = False

    def lines(self, match: str) -> list[Line]:
        lines = self._active.get(match)
        if lines is None:
            lines = self._active[match] = self._idle.pop(match, []) or self._stored(match)
        return lines

    def spill_idle(self) -> None:
        """Move to disk the matches that had no line since the last call."""
        self._database.executemany(
            "REPLACE INTO matches VALUES (?, ?)",
            ((match.encode(), msgpack.encode(lines)) for match, lines in self._idle.items()),
        )
        self._spilled |= bool(self._idle)
        self._idle, self._active = self._active, {}

    def _stored(self, match: str) -> list[Line]:
        query = "SELECT lines FROM matches WHERE match = ?"
        row = self._spilled and self._database.execute(query, (match.encode(),)).fetchone()
        return msgpack.decode(row[0], type=list[Line]) if row else []
