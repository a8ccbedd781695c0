"""What a model says of an utterance, before any policy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from stream_app.contract.utterances import Utterance

CATEGORIES = ("insult", "taunt", "profanity", "hate", "threat", "self_harm_incitement", "sexual")
# Harms besides abuse. No threshold on toxicity has a say in these.
SAFETY = ("scam", "personal_data", "doxxing", "prying", "grooming")
SPAM = "spam"
# A taunt that is said once scores at most this, which is under any sensible threshold.
FIRST_TAUNT = 0.25


class Score(NamedTuple):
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


@runtime_checkable
class WordScorer(Protocol):
    """A scorer that also reads words outside any line."""

    def words(self, words: Sequence[str]) -> list[Score]:
        """A quick score of each word alone."""
        ...

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        """For each name, written as words, the probability that it is unfit for a player."""
        ...
