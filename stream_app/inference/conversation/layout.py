"""What a bundle of the `conversation` family holds. Training and serving both go by it."""

from pydantic import BaseModel, PositiveInt

from stream_app.contract.scores import CATEGORIES, SAFETY

FAMILY = "conversation"
VOCABULARY = "vocabulary.txt"
WEIGHTS = "model.safetensors"
LINES_GRAPH = "lines.onnx"
CONTEXT_GRAPH = "context.onnx"
LANGUAGE_WEIGHTS = "languages.safetensors"
ENCODER_TOKENIZER = "encoder.tokenizer.json"
ENCODER_WEIGHTS = "encoder.safetensors"
ENCODER_GRAPH = "encoder.onnx"

# The categories under which a line counts against its sender whatever came before it.
SEVERE = ("hate", "threat", "self_harm_incitement", "sexual")
ABUSE = ("insult", *SEVERE)
GRAVE = (*SEVERE, "self_harm")
ASSESSED = (*CATEGORIES, "self_harm")
# The corpora disagree on lines such as "ez" and "wtf", so each large one has its own head.
GAMES = ("conda", "lol", "gametox")
# `toxicity` learns from every source. The context stage weighs these heads against each other,
# by which source the chat is like.
EXPERTS = ("toxicity", *GAMES)
LIKENESSES = tuple(f"like_{source}" for source in ("other", *GAMES))
# A line's logits, in order. `piece` is whether it could be part of a sentence sent in pieces.
HEADS = (*ASSESSED, *EXPERTS, "piece", *LIKENESSES)
# `name` is whether the words are unfit for a player's or a guild's name. `opening` is whether a
# line could make a plain reply to it cruel, as news of a death does.
EXTRA_HEADS = (*SAFETY, "name", "opening")
ALL_HEADS = (*HEADS, *EXTRA_HEADS)
# Beside the transformer, a linear model of character n-grams judges for each game. It has a
# weight that all games share and one for each, in the last columns of a word's vector.
LINEAR_WIDTH = 1 + len(GAMES)


class EncoderShape(BaseModel, frozen=True, extra="forbid"):
    vocabulary: PositiveInt
    places: PositiveInt
    width: PositiveInt
    feed_width: PositiveInt
    layers: PositiveInt
    attention_heads: PositiveInt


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
    # A bundle of format 1 has none of the rest.
    extra_heads: bool = False
    encoder: EncoderShape | None = None
    # For each head that takes a second opinion, the encoder's share in its logit.
    encoder_shares: dict[str, float] = {}

    @property
    def heads(self) -> tuple[str, ...]:
        return ALL_HEADS if self.extra_heads else HEADS

    @property
    def word_width(self) -> int:
        return self.meaning_width + self.spelling_width + LINEAR_WIDTH
