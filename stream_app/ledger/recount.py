"""Propensities from verdict-topic records, by the plainest fold. It shares no worker's state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from stream_app.contract.events import fingerprint
from stream_app.contract.propensity import (
    HOUR_MS,
    Counts,
    Propensity,
    counted_at,
    is_erased,
    propensity_of,
    window,
)


class _Message(NamedTuple):
    sent_at: int
    judged_at: int
    counted_at: int
    assessed: bool
    toxic: bool
    offences: tuple[str, ...]


class Recount:
    """Each message's first verdict, then its latest correction, less erasures."""

    def __init__(self, records: Iterable[Mapping[str, Any]]) -> None:
        self._messages: defaultdict[str, dict[bytes, _Message]] = defaultdict(dict)
        self._corrections: dict[bytes, tuple[int, bool]] = {}
        self._erased_at: dict[str, int] = {}
        fold = {"verdict": self._verdict, "correction": self._correction, "erasure": self._erasure}
        for record in records:
            fold[record["kind"]](record)

    def times(self) -> Iterator[int]:
        """When each message counts."""
        for messages in self._messages.values():
            for message in messages.values():
                yield message.counted_at

    def propensity(self, player_id: str, until: int, as_of: int) -> Propensity:
        counts, hours = Counts(), window(until)
        for name, message in self._messages.get(player_id, {}).items():
            if message.counted_at // HOUR_MS in hours:
                correction = self._corrections.get(name)
                counts.count(
                    assessed=message.assessed or correction is not None,
                    toxic=correction[1] if correction else message.toxic,
                    offences=message.offences,
                )
        return propensity_of(player_id, counts, until, as_of)

    def propensities(self, until: int, as_of: int) -> Iterator[Propensity]:
        """Of the players who wrote in the week up to `until`."""
        for player_id in self._messages:
            propensity = self.propensity(player_id, until, as_of)
            if propensity["messages"] or propensity["unassessed"]:
                yield propensity

    def _verdict(self, verdict: Mapping[str, Any]) -> None:
        message = _Message(
            verdict["sent_at"],
            verdict["judged_at"],
            counted_at(verdict["sent_at"], verdict["judged_at"]),
            verdict["assessed"],
            verdict["toxic"],
            tuple(verdict["offences"]),
        )
        if not verdict.get("erased") and not self._is_erased(verdict["player_id"], message):
            self._messages[verdict["player_id"]].setdefault(_name(verdict), message)

    def _correction(self, record: Mapping[str, Any]) -> None:
        name = _name(record)
        if name not in self._messages.get(record["player_id"], ()):
            return
        standing = self._corrections.get(name)
        if standing is None or standing[0] <= record["corrected_at"]:
            self._corrections[name] = (record["corrected_at"], record["toxic"])

    def _erasure(self, record: Mapping[str, Any]) -> None:
        player_id = record["player_id"]
        if record["erased_at"] > self._erased_at.get(player_id, 0):
            self._erased_at[player_id] = record["erased_at"]
            for name in self._messages.pop(player_id, ()):
                self._corrections.pop(name, None)

    def _is_erased(self, player_id: str, message: _Message) -> bool:
        return is_erased(message.sent_at, message.judged_at, self._erased_at.get(player_id, 0))


def _name(record: Mapping[str, Any]) -> bytes:
    return fingerprint(
        record.get("game"), record["match_id"], record["player_id"], record["message_id"]
    )
