"""From a trained model to a bundle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from stream_app.contract.scores import SAFETY
from stream_app.inference.bundle import Bundle, write_bundle
from stream_app.inference.conversation import layout
from stream_app.training.conversation.model import Model
from stream_app.training.graphs import graph_of


def export(model: Model, path: Path, carried: Mapping[str, bytes | Path], **fields: Any) -> Bundle:
    """Write the bundle, with `carried` files besides. `fields` complete its manifest."""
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
        layout.LINES_GRAPH: graph_of(networks.lines, lines, ["words", "present"]),
        layout.CONTEXT_GRAPH: graph_of(networks.context, context, ["earlier", "senders"]),
    }
    return write_bundle(
        path,
        files,
        family=layout.FAMILY,
        categories=[*layout.ASSESSED, *(SAFETY if shape.extra_heads else ())],
        settings=shape.model_dump(),
        **fields,
    )
