"""The multilingual encoder in torch: the fast model's teacher, and its second opinion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_app.inference.conversation.layout import ALL_HEADS, EncoderShape
from stream_app.inference.conversation.tokens import SENDER

# Fills a batch's shorter lines.
PADDING = -1
_DROPOUT = 0.1


class _Layer(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.heads = shape.attention_heads
        self.dropout = nn.Dropout(_DROPOUT)
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)
        self.attended = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, 1e-12)
        self.widened = nn.Linear(shape.width, shape.feed_width)
        self.narrowed = nn.Linear(shape.feed_width, shape.width)
        self.feed_norm = nn.LayerNorm(shape.width, 1e-12)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        mixed = self.query_key_value(states).unflatten(2, (3 * self.heads, -1)).transpose(1, 2)
        query, key, value = mixed.split(self.heads, 1)
        attended = functional.scaled_dot_product_attention(query, key, value, present)
        attended = self.attended(attended.transpose(1, 2).flatten(2))
        states = self.attention_norm(states + self.dropout(attended))
        feed = self.narrowed(functional.gelu(self.widened(states)))
        result: Tensor = self.feed_norm(states + self.dropout(feed))
        return result


class Encoder(nn.Module):
    """BERT, with sender tokens, which gives a logit for each of ALL_HEADS."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        self.tokens = nn.Embedding(shape.vocabulary, shape.width)
        self.places = nn.Embedding(shape.places, shape.width)
        # Added to the tokens of earlier lines, so that the judged one stands out.
        self.earlier = nn.Parameter(torch.zeros(shape.width))
        self.norm = nn.LayerNorm(shape.width, 1e-12)
        self.layers = nn.ModuleList(_Layer(shape) for _ in range(shape.layers))
        self.heads = nn.Linear(shape.width, len(ALL_HEADS))

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.heads(self.meanings(tokens))
        return logits

    def meanings(self, tokens: Tensor) -> Tensor:
        return pooled(self.states(tokens), tokens)

    def states(self, tokens: Tensor) -> Tensor:
        states = self.tokens(tokens.clamp(min=0)) + self.places.weight[: tokens.shape[1]]
        states = states + ~_in_last_line(tokens)[:, :, None] * self.earlier
        result: Tensor = self.norm(states)
        present = (tokens != PADDING)[:, None, None, :]
        for layer in self.layers:
            result = layer(result, present)
        return result

    def load(self, weights: dict[str, Tensor]) -> None:
        """A matrix that is stored as integers has a scale for each row."""
        self.load_state_dict(
            {
                name: weights[name] * weights.get(f"{name}_scales", torch.ones(()))
                for name in self.state_dict()
            }
        )


def pooled(states: Tensor, tokens: Tensor) -> Tensor:
    """The mean state of each judged line's own tokens."""
    judged = (_in_last_line(tokens) & (tokens != PADDING)).to(states.dtype)[:, None]
    # A product with two rows, since ONNX Runtime rounds a plain sum by the batch's shape.
    return (judged.expand(-1, 2, -1) @ states)[:, 0] / judged.sum(2)


def padded(lines: list[list[int]], device: torch.device) -> Tensor:
    length = max(map(len, lines))
    return torch.tensor([line + [PADDING] * (length - len(line)) for line in lines], device=device)


def _in_last_line(tokens: Tensor) -> Tensor:
    openings = (tokens == SENDER).long().cumsum(1)
    return openings == openings[:, -1:]
