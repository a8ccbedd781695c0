"""What a bundle of the `conversation` family holds. Training and serving both go by it."""

from pydantic import BaseModel, PositiveInt

from stream_app.domain.scores import CATEGORIES

FAMILY = "conversation"
VOCABULARY = "vocabulary.txt"
WEIGHTS = "model.safetensors"
LINES_GRAPH = "lines.onnx"
CONTEXT_GRAPH = "context.onnx"

# The categories under which a line counts against its sender whatever came before it.
OFFENCES = ("insult", "hate", "threat", "self_harm_incitement", "sexual")
ASSESSED = (*CATEGORIES, "self_harm")
# The corpora disagree on lines such as "ez" and "wtf", so each has a head for its own labels, and
# one for how much a line sounds like it. The context stage blends them into one toxicity.
GAMES = ("conda", "paper_dota", "lol", "gametox", "dota_fesalbon")
# A line's logits, in order.
HEADS = (*ASSESSED, "toxicity", *GAMES, *(f"like_{game}" for game in GAMES))


class Shape(BaseModel, frozen=True, extra="forbid"):
    """A network's sizes: the manifest's `settings`, and a recipe's `[shape]`."""

    # A word is a pretrained vector, and the sum of its character n-grams' hashed vectors.
    meaning_width: PositiveInt
    spelling_width: PositiveInt
    spelling_rows: PositiveInt
    width: PositiveInt
    layers: PositiveInt
    attention_heads: PositiveInt
    # The most words that are read at once. A longer line is read in overlapping windows.
    window: PositiveInt
    context_lines: PositiveInt
    context_width: PositiveInt
