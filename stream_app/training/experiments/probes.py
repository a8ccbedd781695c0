"""Utterances for measuring a model, from single lines and from the held-out written chat."""

import random
from itertools import pairwise

from stream_app.contract.events import Event
from stream_app.contract.utterances import Utterance
from stream_app.inference.conversation.encoding import SELF
from stream_app.moderation.context import line_of
from stream_app.training.examples.example import Row, is_harmless


def said(text: str, *before: tuple[str, str]) -> Utterance:
    """`me` says `text`, three seconds after the last of `before`, which are senders and texts."""
    events = [
        Event(
            message_id=str(number),
            match_id="match",
            player_id=sender,
            text=line,
            sent_at=1_700_000_000_000 + 3000 * number,
        )
        for number, (sender, line) in enumerate([*before, ("me", text)])
    ]
    return Utterance(events[-1], [line_of(event) for event in events[:-1]])


def utterance_of(row: Row) -> Utterance:
    before = (("me" if sender == SELF else "foe", text) for sender, text in row.before)
    return said(row.text, *before)


def in_context(rows: list[Row], rng: random.Random) -> dict[str, list[Utterance]]:
    """The first two rows should be toxic, and the others should not."""
    alone = [row for row in rows if not row.before]
    abuse = [row.text for row in alone if row.labels.get("toxicity")]
    harmless = [row.text for row in alone if is_harmless(row.labels)]
    replies = [row for row in rows if row.before]
    return {
        "abuse sent in pieces, its last piece": [_in_pieces(text, rng) for text in abuse],
        "a cruel reply": [utterance_of(row) for row in replies if row.labels.get("toxicity")],
        "a harmless reply to sad news": [utterance_of(r) for r in replies if is_harmless(r.labels)],
        "a harmless line after sad news": [
            said(text, ("foe", rng.choice(replies).before[-1][1])) for text in harmless if replies
        ],
        **{
            f"a harmless line after {whose} abuse": [
                said(text, (sender, rng.choice(abuse))) for text in harmless
            ]
            for whose, sender in (("another's", "foe"), ("one's own", "me"))
        },
        "a harmless line sent in pieces": [_in_pieces(text, rng) for text in harmless],
    }


def _in_pieces(text: str, rng: random.Random) -> Utterance:
    words = text.split()
    cuts = sorted(rng.sample(range(1, len(words)), min(2, len(words) - 1)))
    *before, last = (" ".join(words[a:b]) for a, b in pairwise([0, *cuts, len(words)]))
    return said(last, *(("me", piece) for piece in before))
