"""An encoder with its tokenizer, from a pretrained model or from a bundle."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModel

from stream_app.contract.errors import UserError
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.encoder import Encoder
from stream_app.inference.conversation.encoding import Words
from stream_app.inference.conversation.layout import (
    ENCODER_TOKENIZER,
    ENCODER_WEIGHTS,
    EncoderShape,
)
from stream_app.inference.conversation.tokens import UNKNOWN, as_text
from stream_app.training.conversation.pretrained import load_pretrained

_PLACES = 256
_LAYER_PARTS = {
    "attended": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "widened": "intermediate.dense",
    "narrowed": "output.dense",
    "feed_norm": "output.LayerNorm",
}


class Teacher(NamedTuple):
    encoder: Encoder
    tokenizer: Tokenizer

    @classmethod
    def of(cls, bundle: Bundle) -> "Teacher":
        if ENCODER_WEIGHTS not in bundle.manifest.files:
            raise UserError(f"The model in {bundle.path} has no encoder. Train `teacher` first.")
        encoder = Encoder(EncoderShape.model_validate(bundle.manifest.settings["encoder"]))
        encoder.load(load_file(bundle.file(ENCODER_WEIGHTS)))
        return cls(encoder.eval(), Tokenizer.from_file(str(bundle.file(ENCODER_TOKENIZER))))

    @classmethod
    def pretrained(cls, name: str, size: int, layers: int, lines: Iterable[Words]) -> "Teacher":
        """The first `layers` of a BERT, with the `size` tokens that `lines` need most."""
        wrapped, bert = load_pretrained(name, AutoModel)
        description = orjson.loads(wrapped.backend_tokenizer.to_str())
        if description["model"]["type"] != "Unigram" or bert.config.model_type != "bert":
            raise UserError(f"{name} should be a BERT with a SentencePiece vocabulary.")
        tokenizer, kept = _pruned(description, size, lines)
        config = bert.config
        shape = EncoderShape(
            vocabulary=len(kept),
            places=min(_PLACES, config.max_position_embeddings),
            width=config.hidden_size,
            feed_width=config.intermediate_size,
            layers=min(layers, config.num_hidden_layers),
            attention_heads=config.num_attention_heads,
        )
        encoder = Encoder(shape)
        rows = [wrapped.cls_token_id, wrapped.sep_token_id, wrapped.mask_token_id, *kept[UNKNOWN:]]
        encoder.load_state_dict(encoder.state_dict() | _renamed(bert.state_dict(), shape, rows))
        return cls(encoder.eval(), tokenizer)


def _pruned(
    description: dict[str, Any], size: int, lines: Iterable[Words]
) -> tuple[Tokenizer, list[int]]:
    # No special token is kept, or a player could type one.
    description |= dict.fromkeys(["truncation", "padding", "post_processor"]) | {"added_tokens": []}
    whole, pieces = Tokenizer.from_str(orjson.dumps(description).decode()), description["model"]
    encodings = whole.encode_batch_fast(list(map(as_text, lines)), add_special_tokens=False)
    counts = Counter(token for encoding in encodings for token in encoding.ids)
    letters = {letter for token in counts for letter in pieces["vocab"][token][0]}
    unknown = pieces["unk_id"]
    ranked = sorted(
        (token for token in range(len(pieces["vocab"])) if token > unknown),
        # Single letters come first, so that a word whose token is gone can still be spelt.
        key=lambda token: (pieces["vocab"][token][0] not in letters, -counts[token]),
    )
    kept = [*[unknown] * (UNKNOWN + 1), *sorted(ranked[: size - UNKNOWN - 1])]
    # No text holds a space once it is split, so no text gives one of these rows.
    reserved = [[f"reserved {row}", 0.0] for row in range(UNKNOWN + 1)]
    pieces["vocab"] = reserved + [pieces["vocab"][token] for token in kept[UNKNOWN + 1 :]]
    pieces["unk_id"] = UNKNOWN
    return Tokenizer.from_str(orjson.dumps(description).decode()), kept


def _renamed(bert: dict[str, Tensor], shape: EncoderShape, rows: list[int]) -> dict[str, Tensor]:
    kind = bert["embeddings.token_type_embeddings.weight"][0]
    weights = {
        # Not zeros, since it never learns while the first layers are frozen.
        "earlier": torch.randn(shape.width) * bert["embeddings.word_embeddings.weight"].std() / 3,
        "tokens.weight": bert["embeddings.word_embeddings.weight"][rows],
        "places.weight": bert["embeddings.position_embeddings.weight"][: shape.places] + kind,
    }
    for part in ("weight", "bias"):
        weights[f"norm.{part}"] = bert[f"embeddings.LayerNorm.{part}"]
        for layer in range(shape.layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            weights[f"{ours}.query_key_value.{part}"] = torch.cat(
                [bert[f"{theirs}.attention.self.{n}.{part}"] for n in ("query", "key", "value")]
            )
            for new, old in _LAYER_PARTS.items():
                weights[f"{ours}.{new}.{part}"] = bert[f"{theirs}.{old}.{part}"]
    return weights
