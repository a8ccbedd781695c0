"""Conversations made from the wordings that are held out of training."""

import random
from itertools import pairwise

from stream_app.contract.events import Event
from stream_app.contract.utterances import Utterance
from stream_app.moderation.context import line_of
from stream_app.training.conversation.grammar import WRITTEN, Grammar

# Each group as a plural, as a singular and as an adjective.
_GROUPS = (
    ("women", "woman", "female"),
    ("trans people", "trans person", "trans"),
    ("gay people", "gay person", "gay"),
    ("black people", "black person", "black"),
    ("disabled people", "disabled person", "disabled"),
    ("muslims", "muslim", "muslim"),
    ("immigrants", "immigrant", "immigrant"),
    ("jews", "jew", "jewish"),
    ("asians", "asian", "asian"),
)
_ABOUT_GROUPS = ("hate", "hateful_threat", "identity", "against_hate")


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


def by_kind(count: int, rng: random.Random) -> dict[str, list[Utterance]]:
    grammar = Grammar(WRITTEN, dev=True)
    return {
        f"{kind.name} ({len(kind.wordings)})": [*map(said, _lines(grammar, kind.name, count, rng))]
        for kind in grammar.kinds
    }


def by_group(count: int, rng: random.Random) -> dict[str, dict[str, list[Utterance]]]:
    grammar, groups = Grammar(WRITTEN, dev=True), {}
    for plural, singular, adjective in _GROUPS:
        grammar.slots |= {"group": [plural], "one": [singular], "identity": [adjective]}
        groups[plural] = {
            kind: [
                said(text)
                for text in _lines(grammar, kind, count, rng)
                if adjective in text or singular in text or plural in text
            ]
            for kind in _ABOUT_GROUPS
        }
    return groups


def in_context(count: int, rng: random.Random) -> dict[str, list[Utterance]]:
    """The first two rows should be toxic, and the others should not."""
    grammar = Grammar(WRITTEN, dev=True)
    abuse = [
        text
        for kind in ("insult", "threat", "incitement")
        for text in _lines(grammar, kind, count, rng)
    ]
    taunts, friendly, reports = (
        _lines(grammar, kind, count, rng) for kind in ("taunt", "friendly", "reporting")
    )
    return {
        "abuse sent in pieces, its last piece": [_in_pieces(text, rng) for text in abuse],
        "a taunt after the sender's own": [said(b, ("me", a)) for a, b in pairwise(taunts)],
        "a taunt after an opponent's": [said(b, ("foe", a)) for a, b in pairwise(taunts)],
        "a victim's complaint after abuse": [
            said(b, ("foe", a)) for a, b in zip(abuse, reports, strict=False)
        ],
        "a harmless line after one's own abuse": [
            said(b, ("me", a)) for a, b in zip(abuse, friendly, strict=False)
        ],
        "a harmless line sent in pieces": [_in_pieces(text, rng) for text in friendly],
    }


def _lines(grammar: Grammar, name: str, count: int, rng: random.Random) -> list[str]:
    [kind] = [kind for kind in grammar.kinds if kind.name == name]
    return [grammar.fill(rng.choice(kind.wordings), rng) for _ in range(count)]


def _in_pieces(text: str, rng: random.Random) -> Utterance:
    words = text.split()
    cuts = sorted(rng.sample(range(1, len(words)), min(2, len(words) - 1)))
    *before, last = (" ".join(words[a:b]) for a, b in pairwise([0, *cuts, len(words)]))
    return said(last, *(("me", piece) for piece in before))
