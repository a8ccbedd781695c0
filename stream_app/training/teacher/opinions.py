"""What an encoder says of many lines."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from stream_app.inference.batching import by_length
from stream_app.training.examples.lessons import Tokens
from stream_app.training.loop import mixed_precision

_TOKEN_BUDGETS = {"cpu": 2048, "cuda": 65_536}


@torch.no_grad()
def said(read: Callable[[Tensor], Tensor], tokens: Tokens, device: torch.device) -> Tensor:
    """A row for each line. `read` is an encoder on that device, or its `meanings`."""
    batches = by_length(tokens.lengths.tolist(), _TOKEN_BUDGETS[device.type])
    with mixed_precision(device):
        rows = [read(tokens.padded(batch, device)) for batch in batches]
    return torch.cat(rows).float().cpu()[np.argsort(np.concatenate(batches))]
