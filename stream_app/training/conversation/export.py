"""From a trained model to a bundle."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from stream_app.inference.bundle import Bundle, write_bundle
from stream_app.inference.conversation import layout
from stream_app.training.conversation.model import Model


def export(model: Model, path: Path, carried: Mapping[str, Path], **fields: Any) -> Bundle:
    """Write the bundle, with `carried` files of another. `fields` complete its manifest."""
    model.cpu().eval()
    shape, networks = model.shape, model.networks
    words = torch.zeros(2, 3, shape.word_width)
    earlier = torch.zeros(2, shape.context_lines, len(layout.HEADS))
    lines = {"words": words, "present": torch.ones(2, 3)}
    context = {"logits": earlier[:, 0], "earlier": earlier, "senders": earlier[:, :, 0].long()}
    tables = {"meanings": model.meanings.half(), "spellings": model.spellings.half()}
    files: dict[str, bytes | Path] = {
        **carried,
        layout.VOCABULARY: "\n".join(model.vocabulary).encode(),
        layout.WEIGHTS: save({**networks.state_dict(), **tables}),
        layout.LINES_GRAPH: _graph(networks.lines, lines, ["words", "present"]),
        layout.CONTEXT_GRAPH: _graph(networks.context, context, ["earlier", "senders"]),
    }
    return write_bundle(
        path,
        files,
        family=layout.FAMILY,
        categories=list(layout.ASSESSED),
        settings=shape.model_dump(),
        **fields,
    )


def _graph(
    network: torch.nn.Module, inputs: dict[str, torch.Tensor], sequences: list[str]
) -> bytes:
    """Every input has a row for each line. The rows of `sequences` have any length."""
    axes = {name: {0: "lines"} for name in (*inputs, "output")}
    axes |= {name: {0: "lines", 1: "length"} for name in sequences}
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracer warns of its own age, and of sizes that are in fact constant.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes=axes,
            dynamo=False,
        )
    return graph.getvalue()
