"""The personal data of a line, also where its sender split it over several."""

from collections.abc import Sequence

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line
from stream_app.text.personal.finding import may_be_personal, personal_spans
from stream_app.text.terms import Span

_GAP_MS = 30_000
_EARLIER_LINES = 4
_LONGEST_PIECE = 80


def private_parts(event: Event, context: Sequence[Line]) -> Sequence[Span]:
    """In code points of the event's text. Earlier pieces were delivered, so they have none."""
    text = event.text
    if not may_be_personal(text):
        return ()
    spans = list(personal_spans(text))
    if len(text) <= _LONGEST_PIECE and (earlier := _earlier(event, context)):
        start = len(earlier)
        joined = personal_spans(earlier + text)
        spans += [(max(0, a - start), b - start) for a, b in joined if b > start]
    return spans


def _earlier(event: Event, context: Sequence[Line]) -> str:
    pieces: list[str] = []
    later = event.sent_at
    for line in reversed(context):
        if later - line.sent_at > _GAP_MS or len(pieces) == _EARLIER_LINES:
            break
        if line.player_id == event.player_id:
            pieces.append(line.text[-_LONGEST_PIECE:] + " ")
            later = line.sent_at
    if not pieces and context and event.sent_at - context[-1].sent_at <= _GAP_MS:
        # Another player's question says what a number is, and is no part of it.
        return context[-1].text[-_LONGEST_PIECE:] + " | "
    return "".join(reversed(pieces))
