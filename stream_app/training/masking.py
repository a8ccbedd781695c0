"""What a masked language model is shown of its input."""

import torch
from torch import Tensor

MASKED_SHARE = 0.15


def hide(
    tokens: Tensor, eligible: Tensor, mask: int, vocabulary: range, share: float = MASKED_SHARE
) -> tuple[Tensor, Tensor]:
    """The tokens to show, and which were chosen to be guessed.

    As in BERT, 80% of the chosen are masked, 10% replaced from `vocabulary` and 10% kept.
    """
    choice, fate = torch.rand(2, *tokens.shape, device=tokens.device)
    chosen = (choice < share) & eligible
    noise = torch.randint_like(tokens, vocabulary.start, vocabulary.stop)
    return torch.where(chosen & (fate < 0.9), noise.masked_fill(fate < 0.8, mask), tokens), chosen
