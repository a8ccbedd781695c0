"""What a model says of an utterance, before any policy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from stream_app.contract.utterances import Utterance

CATEGORIES = ("insult", "taunt", "profanity", "hate", "threat", "self_harm_incitement", "sexual")
# Harms besides abuse. No threshold on toxicity has a say in these.
SAFETY = ("scam", "personal_data", "doxxing", "prying", "grooming")
SPAM = "spam"
# A taunt that is said once scores at most this, which is under any sensible threshold.
FIRST_TAUNT = 0.25
# What a policy can count against a player: a category, or one of its other rules.
OFFENCES = (
    *CATEGORIES,
    "self_harm",
    *(name for name in SAFETY if name != "grooming"),
    SPAM,
    "denied_term",
    "denied_link",
    "toxicity",
)
# Offences of which one line is worth a look, the gravest first.
SEVERE_OFFENCES = ("threat", "self_harm_incitement", "doxxing", "hate", "sexual", "scam")
# Before a category's name, it is the reason for a line that only goes to review.
POSSIBLE = "possible_"


def gravity(offences: Iterable[str]) -> int:
    """Ranks the versions of a toxic message, whatever the policy. It is at least 1."""
    order = (*SEVERE_OFFENCES, "insult")[::-1]
    return 1 + max((order.index(name) + 1 for name in offences if name in order), default=0)


class Score(Struct, frozen=True, gc=False):
    """Probabilities. A category that the model does not assess is absent."""

    toxicity: float
    categories: Mapping[str, float]
    # The same line without its context. None when the model cannot give that cheaply.
    alone: "Score | None" = None
    # An ISO 639 code. None when the line is too short to tell, or the model never tells.
    language: str | None = None


class Scorer(Protocol):
    def score(self, utterances: Sequence[Utterance]) -> list[Score]:
        """One score each, in order. A score never depends on what it is batched with."""
        ...


class Preview(Protocol):
    """Has the slow part of scoring done ahead. Scores are the same without it."""

    def doubts(self, utterances: Sequence[Utterance]) -> list[bool]:
        """Whether each needs a second opinion that is not at hand."""
        ...

    def settle(self) -> None:
        """Get those opinions. Another thread may call this while the scorer goes on."""
        ...


@runtime_checkable
class PreviewingScorer(Protocol):
    def preview(self) -> Preview: ...


@runtime_checkable
class WordScorer(Protocol):
    """A scorer that also reads words outside any line."""

    def words(self, words: Sequence[str]) -> list[Score]:
        """A quick score of each word alone."""
        ...

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        """For each name, written as words, the probability that it is unfit for a player."""
        ...
