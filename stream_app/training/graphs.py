"""From a torch network to an ONNX graph."""

import io
import warnings
from collections.abc import Sequence

import torch


def graph_of(
    network: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    sequences: list[str],
    outputs: Sequence[str] = ("output",),
    *,
    fold: bool = True,
) -> bytes:
    """Every input has a row for each line. The rows of `sequences` have any length."""
    axes = {name: {0: "lines"} for name in (*inputs, *outputs)}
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
            output_names=list(outputs),
            dynamic_axes=axes,
            do_constant_folding=fold,
            dynamo=False,
        )
    return graph.getvalue()
