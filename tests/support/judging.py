"""Judging short conversations, with the shipped model or with scores that a test sets."""

from stream_app.contract.events import Event
from stream_app.contract.scores import CATEGORIES, Score
from stream_app.moderation.context import place_in_context
from stream_app.text.normalising import normalise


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

    def __init__(self, phrases, categories=(*CATEGORIES, "self_harm"), language=None):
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
