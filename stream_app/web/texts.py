"""Judging bare texts, which the vendors' routes get in place of events."""

from collections.abc import Sequence
from itertools import islice

from stream_app.clock import now_ms
from stream_app.contract.events import MAX_TEXT, Event
from stream_app.contract.roles import Judging
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.moderation.context import CONTEXT_LINES, line_of

# Of the parts of a text that is longer than a line may be.
_OVERLAP = 200


async def judge_texts(
    judging: Judging, texts: Sequence[str], context: Sequence[str] = ()
) -> list[list[Verdict]]:
    """For each text, a verdict of each of its parts. `context` is what others said before."""
    now = now_ms()

    def said(text: str, player_id: str = "sender") -> Event:
        return Event(message_id="-", match_id="-", player_id=player_id, text=text, sent_at=now)

    lines = [line_of(said(text, f"other {at}")) for at, text in enumerate(context[-CONTEXT_LINES:])]
    parts = [
        [
            text[at : at + MAX_TEXT]
            for at in range(0, max(1, len(text) - _OVERLAP), MAX_TEXT - _OVERLAP)
        ]
        for text in texts
    ]
    utterances = [Utterance(said(part), lines) for own in parts for part in own]
    verdicts = iter(await judging.try_lines(utterances))
    return [list(islice(verdicts, len(own))) for own in parts]


def score_of(verdicts: Sequence[Verdict], names: Sequence[str]) -> float | None:
    """The highest of these scores in any part. None if the model has none of them."""
    scores = [{"toxicity": each.toxicity, **each.categories} for each in verdicts]
    return max((own[name] for own in scores for name in names if name in own), default=None)
