"""Judging short conversations, with the shipped model or with scores that a test sets."""

from stream_app.contract.events import Event
from stream_app.contract.scores import CATEGORIES, SAFETY, Score
from stream_app.moderation.context import place_in_context
from stream_app.text.normalising import normalise

PHRASES = {
    "moron": {"insult": 0.95},
    "noob": {"insult": 0.9},
    "trash": {"insult": 0.7},
    "дебил": {"insult": 0.9},
    "gobshite": {"insult": 0.9},
    "nobody likes you": {"insult": 0.9},
    "you are bad": {"insult": 0.9},
    "fuck": {"profanity": 0.99},
    "fuck you": {"insult": 0.9},
    "find your house": {"threat": 0.9},
    "kill myself": {"self_harm": 0.9, "self_harm_incitement": 0.6, "toxicity": 0.9},
    "ez ez": {"taunt": 0.9},
    "camper": {"toxicity": 0.8},
    "your kind": {"hate": 0.45},
    "fag": {"hate": 0.9},
    "wtf": {"profanity": 0.9, "toxicity": 0.9},
    "so easy": {"taunt": 0.24, "toxicity": 0.9},
    **{word: {"insult": 0.9} for word in ("傻逼", "병신", "gerizekal", "puta", "hurensohn")},
    "free gold": {"scam": 0.9},
    "he lives": {"doxxing": 0.9},
    "my school": {"personal_data": 0.99},
    "how old": {"prying": 0.9},
    "our secret": {"grooming": 0.6},
    "kurwa": {"profanity": 0.9},
}


def outcome(verdict):
    return verdict.action, verdict.toxic, verdict.review, verdict.reasons


def conversation(text, before=(), **fields):
    """The utterance of `text`, after `before`: pairs of `sender` or `opponent`, and a text."""
    kept = []
    for index, (player, said) in enumerate([*before, ("sender", text)]):
        event = Event(
            message_id=str(index),
            match_id="match",
            player_id=player,
            team=f"team of {player}",
            text=said,
            sent_at=1_700_000_000_000 + 3000 * index,
            **fields,
        )
        utterance = place_in_context(event, kept)
    return utterance


class PhraseScorer:
    """Gives each phrase's scores to a line that completes it, after its sender's earlier lines."""

    def __init__(self, phrases, categories=(*CATEGORIES, "self_harm", *SAFETY), language=None):
        self.language = language
        self.phrases = phrases
        self.categories = categories

    def score(self, utterances):
        return [self._score(*utterance) for utterance in utterances]

    def _score(self, event, context):
        own = normalise(event.text)
        earlier = " ".join(line.text for line in context if line.player_id == event.player_id)
        scores = {}
        for phrase, given in self.phrases.items():
            if phrase in own or f"{earlier} {own}".endswith(phrase):
                scores |= given
        toxicity = scores.get("toxicity", max(scores.values(), default=0.0))
        categories = {name: scores.get(name, 0.0) for name in self.categories}
        return Score(toxicity, categories, None, self.language)
