"""Propensities from verdict-topic records, by the plainest fold. It shares no worker's state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stream_app.contract.events import fingerprint
from stream_app.contract.propensity import (
    DAY_MS,
    HOUR_MS,
    Counts,
    Day,
    Propensity,
    counted_at,
    is_erased,
    is_of_game,
    propensity_of,
    window,
)
from stream_app.contract.scores import gravity
from stream_app.ledger.days import Days
from stream_app.ledger.tallies import KEPT_EDITS


class _Message(NamedTuple):
    game: str | None
    counted_at: int
    assessed: bool
    toxic: bool
    offences: tuple[str, ...]
    # The first one, and then those of its flagged edits. A 0 is unknown.
    revisions: tuple[int, ...]
    corrected_at: int = 0

    def add_to(self, counts: Counts) -> None:
        counts.count(assessed=self.assessed, toxic=self.toxic, offences=self.offences)


class Recount:
    """Each message's first verdict, then its worse edits and its corrections, less erasures."""

    def __init__(self, records: Iterable[Mapping[str, Any]], game: str | None = None) -> None:
        self._game = game
        self._messages: defaultdict[str, dict[bytes, _Message]] = defaultdict(dict)
        self._erased_at: dict[str, int] = {}
        fold = {"verdict": self._verdict, "correction": self._correction, "erasure": self._erasure}
        for record in records:
            if record["kind"] in fold:
                fold[record["kind"]](record)

    def times(self) -> Iterator[int]:
        """When each message counts."""
        return (message.counted_at for own in self._messages.values() for message in own.values())

    def propensity(self, player_id: str, until: int, as_of: int) -> Propensity:
        counts, hours = Counts(), window(until)
        for message in self._messages.get(player_id, {}).values():
            if message.counted_at // HOUR_MS in hours:
                message.add_to(counts)
        return propensity_of(player_id, counts, until, as_of)

    def propensities(self, until: int, as_of: int) -> Iterator[Propensity]:
        """Of the players who wrote in the week up to `until`."""
        for player_id in self._messages:
            propensity = self.propensity(player_id, until, as_of)
            if propensity["messages"] or propensity["unassessed"]:
                yield propensity

    def days(self) -> list[Day]:
        days = Days()
        for own in self._messages.values():
            for message in own.values():
                message.add_to(days.of(message.counted_at // DAY_MS, message.game))
        return days.result()

    def _verdict(self, verdict: Mapping[str, Any]) -> None:
        times = verdict["sent_at"], verdict["judged_at"]
        erased = verdict.get("erased") or is_erased(
            *times, self._erased_at.get(verdict["player_id"], 0)
        )
        if erased or not is_of_game(verdict.get("game"), self._game):
            return
        own, name = self._messages[verdict["player_id"]], _name(verdict)
        toxic, offences, revision = (
            verdict["toxic"],
            tuple(verdict["offences"]),
            verdict.get("revision", 0),
        )
        if (first := own.get(name)) is None:
            own[name] = _Message(
                verdict.get("game"),
                counted_at(*times),
                verdict["assessed"],
                toxic,
                offences,
                (revision,),
            )
            return
        original, *edits = first.revisions
        if (toxic or verdict.get("review")) and original and revision not in (0, *first.revisions):
            own[name] = first._replace(revisions=(original, *edits[1 - KEPT_EDITS :], revision))
            if toxic and gravity(offences) > gravity(first.offences) * first.toxic:
                own[name] = own[name]._replace(assessed=True, toxic=True, offences=offences)

    def _correction(self, record: Mapping[str, Any]) -> None:
        own, name = self._messages.get(record["player_id"], {}), _name(record)
        if name in own and own[name].corrected_at <= record["corrected_at"]:
            own[name] = own[name]._replace(
                assessed=True, toxic=record["toxic"], corrected_at=record["corrected_at"]
            )

    def _erasure(self, record: Mapping[str, Any]) -> None:
        player_id = record["player_id"]
        if record["erased_at"] > self._erased_at.get(player_id, 0):
            self._erased_at[player_id] = record["erased_at"]
            self._messages.pop(player_id, None)


def _name(record: Mapping[str, Any]) -> bytes:
    return fingerprint(
        record.get("game"), record["match_id"], record["player_id"], record["message_id"]
    )
