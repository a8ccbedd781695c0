"""A message with the earlier lines that it is judged with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from stream_app.contract.events import Event
from stream_app.contract.verdicts import EvidenceLine

SeenBy = Literal["everyone", "team", "sender"]


class Line(Struct, frozen=True, array_like=True, gc=False):
    """What a match keeps of a message."""

    message_id: str
    player_id: str
    sent_at: int
    team: str | None
    channel: str | None
    text: str
    # Who could read it: a `SeenBy`, or the digest of a whisper's recipient. None goes by `channel`.
    audience: str | None = None
    # How many code points were left out before `text`.
    cut: int = 0

    def as_evidence(self) -> EvidenceLine:
        return EvidenceLine(
            self.message_id, self.player_id, self.sent_at, self.team, self.channel, self.text
        )


class Utterance(NamedTuple):
    """An event with its context, oldest line first: all that a verdict may depend on."""

    event: Event
    context: Sequence[Line]
