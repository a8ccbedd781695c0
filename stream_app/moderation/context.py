"""Which earlier lines of a match a message is judged with."""

from collections.abc import Sequence

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line, Utterance

# A context is drawn from a match's last KEPT_LINES lines, so a message costs bounded time.
KEPT_LINES = 48
CONTEXT_LINES = 24
HORIZON_MS = 2 * 3_600_000
# Of an earlier line only the end is kept, so that evidence always fits in a Kafka record.
LINE_TEXT = 256


def line_of(event: Event) -> Line:
    return Line(
        event.message_id,
        event.player_id,
        event.sent_at,
        event.team,
        event.channel,
        event.text[-LINE_TEXT:],
    )


def context_of(event: Event, lines: Sequence[Line]) -> list[Line]:
    """Of a match's kept lines, in order of arrival, those that the sender could have read."""
    player_id, team, latest = event.player_id, event.team, event.sent_at
    earliest = latest - HORIZON_MS
    return [
        line
        for line in lines
        if earliest <= line.sent_at <= latest
        and (
            line.channel is None
            or line.channel == "all"
            or line.player_id == player_id
            or (line.channel == "team" and team is not None and line.team == team)
        )
    ][-CONTEXT_LINES:]


def place_in_context(event: Event, lines: list[Line], *, repeat: bool = False) -> Utterance:
    """Pair an event with its context, and extend its match's kept `lines` in place.

    A repeat extends nothing and reads only what came before its first arrival, so it cannot
    pass for a repeated taunt. Once that arrival has left the kept lines, it has no context.
    """
    if repeat:
        for index, line in enumerate(lines):
            if line.message_id == event.message_id and line.player_id == event.player_id:
                return Utterance(event, context_of(event, lines[:index]))
        return Utterance(event, ())
    utterance = Utterance(event, context_of(event, lines))
    lines.append(line_of(event))
    if len(lines) > KEPT_LINES:
        del lines[0]
    return utterance
