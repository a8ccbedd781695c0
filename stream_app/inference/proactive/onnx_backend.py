"""The ONNX backend for bundles of the proactive method."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_app.inference.bundle import Bundle
from stream_app.inference.onnx_session import open_session
from stream_app.inference.proactive.scorer import CPU_BATCH_TOKENS, Batch, ProactiveScorer


def load(bundle: Bundle, device: str, threads: int) -> ProactiveScorer:
    session = open_session(bundle.file("model.onnx"), threads)

    def forward(batches: Sequence[Batch]) -> Iterable[NDArray[np.float32]]:
        for ids, mask in batches:
            yield session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    return ProactiveScorer(bundle, forward, CPU_BATCH_TOKENS)
