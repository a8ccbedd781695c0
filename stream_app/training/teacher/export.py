"""The encoder in 8 bits, as a bundle serves it.

Each token is rounded by its own scale. ONNX Runtime's dynamic quantisation takes one scale for a
whole batch, so a score would depend on its neighbours.
"""

from copy import deepcopy
from pathlib import Path
from typing import Any

import onnx
import orjson
import torch
from onnx.external_data_helper import set_external_data
from safetensors.torch import save
from torch import Tensor, nn

from stream_app.inference.bundle import MANIFEST, Bundle, extend_bundle, load_bundle, write_bundle
from stream_app.inference.conversation import layout
from stream_app.inference.conversation.encoder import Encoder
from stream_app.training.graphs import graph_of
from stream_app.training.teacher.teacher import Teacher

# Without VNNI, a processor adds two products in 16 bits, which wider weights would overflow.
_WEIGHT_LIMIT = 63
_LIMIT = 127


def write_encoder(teacher: Teacher, path: Path, training: dict[str, Any]) -> Bundle:
    """It becomes the second opinion of a model in `path`. Otherwise only recipes can read it."""
    settings = {"encoder": teacher.encoder.shape.model_dump()}
    model = load_bundle(path) if (path / MANIFEST).exists() else None
    if model and model.manifest.settings.get("extra_heads"):
        manifest = model.manifest
        changes = {
            "settings": manifest.settings | settings,
            "training": manifest.training | {"second_opinion": training},
        }
        changed = Bundle(path, manifest.model_copy(update=changes))
        return extend_bundle(changed, path, encoder_files(teacher))
    files = {
        layout.ENCODER_WEIGHTS: save(teacher.encoder.cpu().state_dict()),
        layout.ENCODER_TOKENIZER: teacher.tokenizer.to_str().encode(),
    }
    return write_bundle(
        path,
        files,
        name="teacher",
        family="teacher",
        categories=[],
        thresholds={},
        scripts=[],
        settings=settings,
        training=training,
    )


def encoder_files(teacher: Teacher) -> dict[str, bytes]:
    """The graph reads its matrices from the weights file, so a bundle holds them once."""
    encoder = deepcopy(teacher.encoder).cpu()
    encoder.tokens = _RoundedTokens(encoder.tokens)  # type: ignore[assignment]
    for layer in encoder.layers:
        for name, part in layer.named_children():
            if isinstance(part, nn.Linear):
                setattr(layer, name, _RoundedLinear(part))
    weights = save(encoder.state_dict())
    tokens = {"tokens": torch.zeros(2, 3, dtype=torch.int64)}
    served = graph_of(_Served(encoder), tokens, ["tokens"], ["logits"], fold=False)
    graph = onnx.load_from_string(served)
    _point_into(graph, weights)
    return {
        layout.ENCODER_WEIGHTS: weights,
        layout.ENCODER_GRAPH: graph.SerializeToString(),
        layout.ENCODER_TOKENIZER: teacher.tokenizer.to_str().encode(),
    }


def _point_into(graph: onnx.ModelProto, weights: bytes) -> None:
    start = 8 + int.from_bytes(weights[:8], "little")
    header = orjson.loads(weights[8:start])
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            first, end = header[tensor.name.removeprefix("encoder.")]["data_offsets"]
            set_external_data(tensor, layout.ENCODER_WEIGHTS, start + first, end - first)
            tensor.ClearField("raw_data")


class _Served(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Tensor) -> Tensor:
        meanings = self.encoder.meanings(tokens)
        # A product with one row rounds differently from one with more, so each line has two.
        logits: Tensor = self.encoder.heads(meanings[:, None].expand(-1, 2, -1))
        return logits[:, 0]


class _Rounded(nn.Module):
    weight: Tensor
    weight_scales: Tensor

    def __init__(self, matrix: Tensor, limit: int) -> None:
        super().__init__()
        scales = matrix.detach().abs().amax(1, keepdim=True).clamp(min=1e-9) / limit
        self.register_buffer("weight", (matrix.detach() / scales).round().to(torch.int8))
        self.register_buffer("weight_scales", scales)


class _RoundedTokens(_Rounded):
    def __init__(self, tokens: nn.Embedding) -> None:
        super().__init__(tokens.weight, _LIMIT)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.weight[tokens].float() * self.weight_scales[tokens]


class _RoundedLinear(_Rounded):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear.weight, _WEIGHT_LIMIT)
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        peaks = states.abs().amax(-1, keepdim=True) + 1e-9
        scales = self.weight_scales[:, 0]
        product: Tensor = _IntegerProduct.apply(states / peaks, self.weight.T, scales)
        return product * peaks + self.bias


class _IntegerProduct(torch.autograd.Function):
    """Of states between -1 and 1, and a matrix of integers with a scale for each column."""

    @staticmethod
    def forward(context: Any, states: Tensor, matrix: Tensor, scales: Tensor) -> Tensor:
        return states @ matrix.float() * scales

    @staticmethod
    def symbolic(graph: Any, states: Any, matrix: Any, scales: Any) -> Any:
        step = graph.op("Constant", value_t=torch.tensor(1 / _LIMIT))
        zero = graph.op("Constant", value_t=torch.tensor(_LIMIT + 1, dtype=torch.uint8))
        rounded = graph.op("QuantizeLinear", states, step, zero)
        name = "com.microsoft::MatMulIntegerToFloat"
        product = graph.op(name, rounded, matrix, step, scales, zero)
        return product.setType(states.type().with_sizes([None] * 3))
