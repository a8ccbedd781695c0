"""Floods and near-repeats. Only the sender's lines and their `sent_at` count, never a clock."""

import re
from collections.abc import Sequence
from functools import lru_cache

from stream_app.contract.utterances import Utterance
from stream_app.moderation.context import LINE_TEXT
from stream_app.policy.masks import starred
from stream_app.text.terms import Span

# For each kind: the earlier lines that make this one spam, and how far back they are counted.
_FLOOD, _FLOOD_MS = 8, 6_000
_CALLS, _CALLS_MS = 5, 30_000
_ADVERTS, _ADVERTS_MS = 3, 120_000
# Up to this many bytes a line is a call, such as "mid" or "need help top".
_CALL_BYTES = 20
_ALIKE = 85
_SIGNS = re.compile(r"[\W_]+")


def spam_score(utterance: Utterance, private: Sequence[Span] = ()) -> float:
    """It reaches 0.5 with the line that is one too many, and 1 with twice as many."""
    event, context = utterance
    player_id, now = event.player_id, event.sent_at
    since = now - _ADVERTS_MS
    own = [line for line in context if line.player_id == player_id and line.sent_at >= since]
    if len(own) < 2 or not event.text.strip():
        return 0.0
    from rapidfuzz.fuzz import ratio  # Only here, since it would slow every start.

    # As its context would hold it.
    text = _plain((starred(event.text, private) if private else event.text)[-LINE_TEXT:])
    is_call = len(text.encode("utf-8", "replace")) <= _CALL_BYTES
    needed, reach = (_CALLS, _CALLS_MS) if is_call else (_ADVERTS, _ADVERTS_MS)
    repeats = sum(
        now - line.sent_at <= reach and ratio(text, _plain(line.text)) >= _ALIKE for line in own
    )
    # Distinct times, since a log without any gives every line the same one.
    flood = len({line.sent_at for line in own if 0 < now - line.sent_at <= _FLOOD_MS})
    return round(min(1.0, max(repeats / needed, flood / _FLOOD) / 2), 5)


# Each line is compared with its sender's next few.
@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    """Its letters and digits, so that signs and spaces make no repeat new."""
    return _SIGNS.sub("", text.lower()) or text
