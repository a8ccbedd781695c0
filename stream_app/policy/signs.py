"""What was found in a line with no model, and how it changes the model's score."""

from collections.abc import Sequence

from msgspec import Struct

from stream_app.contract.scores import Score
from stream_app.text.terms import Span

# The most that the model's word alone makes of personal data, since it cannot say what to hide.
_UNPLACED = 0.49


class Signs(Struct, frozen=True, gc=False):
    # Categories, as far as they follow with no model.
    scores: dict[str, float]
    private: Sequence[Span]
    denied_links: Sequence[Span]
    # Their hosts alone, since a path may offend.
    allowed_links: Sequence[Span]

    def added_to(self, score: Score) -> Score:
        categories = {**score.categories, **self.scores}
        if not self.private:
            categories["personal_data"] = round(
                _UNPLACED * score.categories.get("personal_data", 0), 5
            )
        if "scam" in self.scores:
            categories["scam"] = max(self.scores["scam"], score.categories.get("scam", 0))
        return Score(score.toxicity, categories, score.alone, score.language)
