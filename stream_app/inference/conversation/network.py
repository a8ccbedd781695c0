"""The two networks in torch, for training, for export and for the GPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_app.inference.conversation.encoding import NOBODY, SAME_AS_NEXT, SELF
from stream_app.inference.conversation.layout import (
    ASSESSED,
    EXPERTS,
    GAMES,
    HEADS,
    LIKENESSES,
    LINEAR_WIDTH,
    Shape,
)

# Hides padding from a softmax or a maximum, and still fits in half precision.
_HIDDEN = -1e4
_CONTEXT_HEADS = 4
# Low, so that n-grams which training never saw count as clean.
_LINEAR_BIAS = -4.5
_EXPERTS = slice(len(ASSESSED), len(ASSESSED) + len(EXPERTS))
GAME_HEADS = slice(_EXPERTS.stop - len(GAMES), _EXPERTS.stop)


class _Block(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.attention_heads
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attended = nn.Linear(width, width)
        # Only the distance between words counts, so a phrase reads the same anywhere in a line.
        offsets = torch.arange(-shape.window, shape.window + 1.0)
        sides = torch.tensor([(-1.0) ** head for head in range(self.heads)])[:, None]
        slopes = 4.0 ** -(torch.arange(self.heads) // 2)[:, None]
        self.distance_bias = nn.Parameter(-slopes * (offsets - sides).abs())
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, padding: Tensor, distances: Tensor) -> Tensor:
        size = self.attended.in_features // self.heads
        mixed = self.query_key_value(self.attention_norm(states))
        query, key, value = mixed.unflatten(2, (-1, size)).transpose(1, 2).split(self.heads, 1)
        bias = self.distance_bias[:, distances] + padding[:, None, None, :]
        weights = (query @ key.transpose(2, 3) * size**-0.5 + bias).softmax(-1)
        states = states + self.dropout(self.attended((weights @ value).transpose(1, 2).flatten(2)))
        result: Tensor = states + self.dropout(self.feed(states))
        return result


class LineNetwork(nn.Module):
    """A transformer over one line's word vectors, which gives a logit for each of its heads."""

    def __init__(self, shape: Shape, dropout: float = 0) -> None:
        super().__init__()
        self.window = shape.window
        self.entry = nn.Linear(shape.meaning_width + shape.spelling_width, shape.width)
        self.blocks = nn.ModuleList(_Block(shape, dropout) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.heads = nn.Linear(2 * shape.width, len(shape.heads))
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """`words` is lines by words by features, and `present` is 0 where a word is padding."""
        logits, linear = self.opinions(words, present)
        games = (logits[:, GAME_HEADS] + linear) / 2
        return torch.cat([logits[:, : GAME_HEADS.start], games, logits[:, GAME_HEADS.stop :]], 1)

    def opinions(self, words: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The transformer's and the linear model's. They learn apart, and so err apart."""
        # Sums are products with two rows. In ONNX Runtime a plain sum, or a product with one row,
        # rounds differently with the batch's shape.
        counts = present.sum(1)[:, None, None]
        shares = present[:, None, :] / torch.cat([counts, counts.sqrt()], 1)
        sums = (shares @ words[:, :, -LINEAR_WIDTH:])[:, 1]
        linear = sums[:, :1] + sums[:, 1:] / 2 + _LINEAR_BIAS

        padding = (1 - present) * _HIDDEN
        places = torch.arange(words.shape[1], device=words.device)
        distances = places[None, :] - places[:, None] + self.window
        states = self.entry(words[:, :, :-LINEAR_WIDTH])
        for block in self.blocks:
            states = block(states, padding, distances)
        states = self.norm(states)
        # The maximum keeps one word from drowning in a long line.
        strongest = (states + padding[:, :, None]).max(1).values
        mean = (shares @ states)[:, 0]
        return self.heads(self.dropout(torch.cat([strongest, mean], 1))), linear


class ContextNetwork(nn.Module):
    """Attends to the earlier lines and their senders to weigh the experts into one toxicity."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.context_width
        self.line = nn.Linear(len(HEADS), width)
        self.earlier = nn.Linear(len(HEADS), width)
        self.sender = nn.Embedding(SAME_AS_NEXT + 1, width)
        nn.init.normal_(self.sender.weight, std=0.3)
        self.recency = nn.Parameter(torch.zeros(_CONTEXT_HEADS, shape.context_lines))
        self.query = nn.Linear(width, _CONTEXT_HEADS * width)
        self.hidden = nn.Linear((_CONTEXT_HEADS + 2) * width, width)
        self.blend = nn.Linear(width, len(EXPERTS))
        nn.init.zeros_(self.blend.weight)
        # How much a sender's own recent toxicity adds. Other players' adds nothing.
        self.temper = nn.Parameter(torch.ones(()))
        # A scale and a shift, which are set after training.
        self.calibration = nn.Parameter(torch.tensor([1.0, 0.0]), requires_grad=False)

    def forward(self, logits: Tensor, earlier: Tensor, senders: Tensor) -> Tensor:
        """`earlier` holds the logits of the context's lines, newest first, as `senders` does."""
        return self.weighed(logits, earlier, senders)[0] * self.calibration[0] + self.calibration[1]

    def weighed(self, logits: Tensor, earlier: Tensor, senders: Tensor) -> tuple[Tensor, Tensor]:
        """Toxicity's logit before calibration, and the log of each expert's weight in it."""
        line = self.line((logits / 4).tanh()).relu()
        present = (senders != NOBODY).to(logits.dtype)
        lines = (self.earlier((earlier / 4).tanh()) + self.sender(senders)).relu()
        query = self.query(line).unflatten(1, (_CONTEXT_HEADS, -1))
        recency = self.recency[:, : senders.shape[1]]
        affinity = query @ lines.transpose(1, 2) * line.shape[1] ** -0.5 + recency
        weights = (affinity + ((1 - present) * _HIDDEN)[:, None, :]).softmax(-1)
        attended = (weights * present[:, None, :]) @ lines
        # Attention averages, and so cannot tell how much evidence there is.
        amount = (present[:, None, :] @ lines).flatten(1) / self.recency.shape[1]
        blend = self.blend(self.hidden(torch.cat([line, amount, attended.flatten(1)], 1)).relu())
        shares = (logits[:, -len(LIKENESSES) :] + blend).log_softmax(1)
        own = (senders == SELF).to(logits.dtype)
        recent = (earlier[:, :, _EXPERTS.start].sigmoid() * own).sum(1) / (own.sum(1) + 1)
        experts = logits[:, _EXPERTS] + (self.temper * recent)[:, None]
        # The logit of the experts' weighted mean probability.
        clean = shares - functional.softplus(experts)
        return (clean + experts).logsumexp(1) - clean.logsumexp(1), shares


class Networks(nn.Module):
    def __init__(self, shape: Shape, dropout: float = 0) -> None:
        super().__init__()
        self.lines = LineNetwork(shape, dropout)
        self.context = ContextNetwork(shape)

    def load(self, weights: dict[str, Tensor]) -> None:
        """Take the networks' part of a bundle's weights, which hold the word tables too."""
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
