"""The most that one sender may say in one match. It goes by `sent_at`, never by a clock."""

from stream_app.contract.utterances import Utterance
from stream_app.moderation.context import CONTEXT_LINES, OWN_LINES

RATE_LIMIT = "rate_limit"

_LINES, _LINES_MS = 20, 2_000
_TEXT, _TEXT_MS = 30_000, 5_000


def is_too_fast(utterance: Utterance) -> bool:
    """Lines with one stamp count as one, since a log without times gives all the same."""
    event, context = utterance
    now, sender = event.sent_at, event.player_id
    own = [
        line for line in context if line.player_id == sender and 0 < now - line.sent_at <= _TEXT_MS
    ]
    if len(own) < 3:
        return False
    # Others' lines can crowd out all but a sender's last few, which then show the same rate.
    crowded = len(context) >= CONTEXT_LINES and len(own) < _LINES
    most = OWN_LINES if crowded else _LINES
    lines = len({line.sent_at for line in own if now - line.sent_at <= _LINES_MS * most / _LINES})
    return lines >= most or sum(line.cut + len(line.text) for line in own) >= _TEXT
