"""What a bundle of the `conversation` family holds. Training and serving both go by it."""

from pydantic import BaseModel, PositiveInt

from stream_app.contract.scores import CATEGORIES

FAMILY = "conversation"
VOCABULARY = "vocabulary.txt"
WEIGHTS = "model.safetensors"
LINES_GRAPH = "lines.onnx"
CONTEXT_GRAPH = "context.onnx"

# The categories under which a line counts against its sender whatever came before it.
ABUSE = ("insult", "hate", "threat", "self_harm_incitement", "sexual")
ASSESSED = (*CATEGORIES, "self_harm")
# The corpora disagree on lines such as "ez" and "wtf", so each large one has its own head.
GAMES = ("conda", "lol", "gametox")
# `toxicity` learns from every source. The context stage weighs these heads against each other,
# by which source the chat is like.
EXPERTS = ("toxicity", *GAMES)
LIKENESSES = tuple(f"like_{source}" for source in ("other", *GAMES))
# A line's logits, in order. `piece` is whether it could be part of a sentence sent in pieces.
HEADS = (*ASSESSED, *EXPERTS, "piece", *LIKENESSES)
# Beside the transformer, a linear model of character n-grams judges for each game. It has a
# weight that all games share and one for each, in the last columns of a word's vector.
LINEAR_WIDTH = 1 + len(GAMES)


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

    @property
    def word_width(self) -> int:
        return self.meaning_width + self.spelling_width + LINEAR_WIDTH
