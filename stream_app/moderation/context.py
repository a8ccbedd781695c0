"""Which earlier lines of a match a message is judged with."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from stream_app.contract.events import Event, digest
from stream_app.contract.utterances import Line, SeenBy, Utterance
from stream_app.moderation.privacy import private_parts
from stream_app.policy.masks import starred

# A context is drawn from a match's last KEPT_LINES lines, so a message costs bounded time.
KEPT_LINES = 48
CONTEXT_LINES = 24
# A sender's last lines stay in their context, however many others have spoken since.
OWN_LINES = 10
HORIZON_MS = 2 * 3_600_000
# Of an earlier line only the end is kept, so that evidence always fits in a Kafka record.
LINE_TEXT = 256
# A lobby is busy when it pushes out a line that is younger than this.
_BUSY_MS = 5 * 60_000
_SEEN_BY: dict[str | None, SeenBy] = {None: "everyone", "all": "everyone", "team": "team"}

# Gives the lines of one player that a busy lobby pushed out, to be extended in place.
PushedOut = Callable[[str], list[Line]]


def line_of(event: Event, context: Sequence[Line] = (), seen_by: SeenBy | None = None) -> Line:
    """Without its personal data, whatever the policy does with that."""
    text, channel, cut = event.text, event.channel, max(0, len(event.text) - LINE_TEXT)
    if len(text) > 2 * LINE_TEXT:
        event = replace(event, text=(text := text[-2 * LINE_TEXT :]))
    if private := private_parts(event, context):
        text = starred(text, private)
    audience: str | None = seen_by
    if event.recipient_id:
        audience, channel = _recipient(event.recipient_id), channel or "whisper"
    return Line(
        event.message_id,
        event.player_id,
        event.sent_at,
        event.team,
        channel,
        text[-LINE_TEXT:],
        audience,
        cut,
    )


def context_of(event: Event, lines: Sequence[Line]) -> list[Line]:
    """Of a match's lines, in order of arrival, those that the sender could have read."""
    player_id, latest = event.player_id, event.sent_at
    earliest = latest - HORIZON_MS
    seen = [
        line
        for line in lines
        if earliest <= line.sent_at <= latest
        and (
            (line.audience is None and (line.channel is None or line.channel == "all"))
            or line.player_id == player_id
            or _could_read(event, line)
        )
    ]
    if len(seen) <= CONTEXT_LINES:
        return seen
    own = [at for at, line in enumerate(seen) if line.player_id == player_id][-OWN_LINES:]
    first = len(seen) - CONTEXT_LINES
    return [seen[at] for at in own if at < first] + seen[first:]


def place_in_context(
    event: Event,
    lines: list[Line],
    *,
    repeat: bool = False,
    seen_by: SeenBy | None = None,
    pushed_out: PushedOut | None = None,
) -> Utterance:
    """Pair an event with its context, and extend its match's kept `lines` in place.

    A repeat extends nothing and reads only what came before its first arrival, so it cannot
    pass for a repeated taunt. Once that arrival has left the kept lines, it has no context.
    """
    earlier = lines
    if pushed_out and len(lines) >= KEPT_LINES:
        earlier = pushed_out(event.player_id) + lines
    if repeat:
        for index, line in enumerate(earlier):
            if line.message_id == event.message_id and line.player_id == event.player_id:
                return Utterance(event, context_of(event, earlier[:index]))
        return Utterance(event, ())
    context = context_of(event, earlier)
    lines.append(line_of(event, context, seen_by))
    if len(lines) > KEPT_LINES:
        oldest = lines.pop(0)
        if pushed_out and event.sent_at - oldest.sent_at < _BUSY_MS:
            own = pushed_out(oldest.player_id)
            own[:] = [*own[1 - OWN_LINES :], oldest]
    return Utterance(event, context)


def readable_by(event: Event, lines: Sequence[Line]) -> list[Line]:
    """The lines that an event's sender wrote or could read, whenever they were sent."""
    return [line for line in lines if line.player_id == event.player_id or _could_read(event, line)]


def _could_read(event: Event, line: Line) -> bool:
    match line.audience or _SEEN_BY.get(line.channel, "sender"):
        case "everyone":
            return True
        case "team":
            return event.team is not None and line.team == event.team
        case "sender":
            return False
        case recipient:
            return recipient == _recipient(event.player_id)


def _recipient(player_id: str) -> str:
    """A digest, so that erasing a player need not search other players' whispers."""
    return digest(player_id)[:8].hex()
