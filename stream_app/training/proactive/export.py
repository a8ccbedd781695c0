"""A fine-tuned classifier as the files of a bundle."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from stream_app.contract.errors import UserError
from stream_app.inference.onnx_session import open_session
from stream_app.inference.proactive.scorer import padded
from stream_app.inference.proactive.torch_backend import forward_of, model_inputs
from stream_app.training.proactive.encoder import Encoder

_INPUTS = ["input_ids", "attention_mask"]
_LOGIT_TOLERANCE = 1e-3


class _Logits(torch.nn.Module):
    def __init__(self, classifier: Any) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.classifier(input_ids=input_ids, attention_mask=attention_mask).logits


def export(classifier: Any, encoder: Encoder, folder: Path) -> None:
    """In float32: dynamic int8 would make a line's score depend on its batch."""
    classifier.cpu().save_pretrained(folder)
    (folder / "tokenizer.json").write_text(encoder.tokenizer_json, "utf-8")
    ids = encoder.tokenizer("gg wp " * encoder.layout.max_tokens)["input_ids"]
    traced = padded([ids[:8], ids[:5]], encoder.pad_id)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Logits(classifier).eval(),
            tuple(model_inputs(traced, classifier.device).values()),
            folder / "model.onnx",
            input_names=_INPUTS,
            output_names=["logits"],
            dynamic_axes={name: {0: "lines", 1: "tokens"} for name in _INPUTS},
            dynamo=False,
        )
    # A trace can freeze its example's shape, so try it on another.
    other = padded([ids[: encoder.layout.max_tokens], ids[:11], ids[:3]], encoder.pad_id)
    [expected] = forward_of(classifier)([other])
    session = open_session(folder / "model.onnx", 1)
    [logits] = session.run(None, dict(zip(_INPUTS, other, strict=True)))
    if not np.allclose(logits, expected, atol=_LOGIT_TOLERANCE):
        raise UserError(f"encoder: {encoder.name} gives other scores in ONNX than in torch.")
