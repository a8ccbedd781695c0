"""The torch backend for bundles of the proactive method."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from stream_app.inference.bundle import Bundle
from stream_app.inference.proactive.scorer import CPU_BATCH_TOKENS, Batch, Forward, ProactiveScorer
from stream_app.inference.torch_device import one_ahead, open_device, serving_dtype

_GPU_BATCH_TOKENS = 65_536


def batch_tokens(device: torch.device) -> int:
    return _GPU_BATCH_TOKENS if device.type == "cuda" else CPU_BATCH_TOKENS


def model_inputs(batch: Batch, device: torch.device) -> dict[str, torch.Tensor]:
    ids, mask = (torch.from_numpy(part).to(device) for part in batch)
    return {"input_ids": ids, "attention_mask": mask}


def forward_of(classifier: Any) -> Forward:
    def forward(batches: Sequence[Batch]) -> Iterable[NDArray[np.float32]]:
        # Every batch is queued before any result is read, so a GPU is not kept waiting.
        with torch.no_grad():
            logits = [classifier(**model_inputs(b, classifier.device)).logits for b in batches]
        return [part.float().cpu().numpy() for part in logits]

    return forward


def quieten() -> None:
    """transformers reports every head that it adds or drops, which here is always intended."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load(bundle: Bundle, device: str, threads: int) -> ProactiveScorer:
    where = open_device(device)
    torch.set_num_threads(threads)
    quieten()
    classifier = transformers.AutoModelForSequenceClassification.from_pretrained(
        bundle.file("config.json").parent, dtype=serving_dtype(where), use_safetensors=True
    )
    forward = forward_of(classifier.to(where).eval())
    return ProactiveScorer(bundle, forward, batch_tokens(where), one_ahead)
