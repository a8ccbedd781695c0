"""The networks in ONNX Runtime."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
from onnxruntime import InferenceSession

from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import LineInputs
from stream_app.inference.conversation.encoding import Floats, Integers, Words
from stream_app.inference.conversation.layout import CONTEXT_GRAPH, ENCODER_GRAPH, LINES_GRAPH
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.onnx_session import open_session

_TOKEN_BUDGET = 128
# For fewer, starting a thread and waking a core costs more than it saves.
_TOKENS_A_THREAD = 16


class OnnxBackend:
    # Activations of this many words stay in a core's cache.
    word_budget = 512
    words_a_run = 24

    def __init__(self, bundle: Bundle, threads: int) -> None:
        # Each thread takes whole runs, since a run's steps are too small to share out.
        self._threads = threads
        self._lines = open_session(bundle.file(LINES_GRAPH), 1)
        self._context = open_session(bundle.file(CONTEXT_GRAPH), 1)
        self._bundle = bundle

    @cached_property
    def _encoder(self) -> InferenceSession:
        return open_session(self._bundle.file(ENCODER_GRAPH), 1)

    def lines(
        self, encode: Callable[[list[Words]], LineInputs], batches: Sequence[list[Words]]
    ) -> list[Floats]:
        return [
            self._lines.run(None, {"words": words, "present": present})[0]
            for words, present in map(encode, batches)
        ]

    def context(self, logits: Floats, earlier: Floats, senders: Integers) -> Floats:
        inputs = {"logits": logits, "earlier": earlier, "senders": senders}
        toxicity: Floats = self._context.run(None, inputs)[0]
        return toxicity

    def encoder(self, lines: Sequence[list[int]]) -> Floats:
        """No line is padded: rounding to 8 bits would turn the least noise into another score."""
        batches = by_length(list(map(len, lines)), _TOKEN_BUDGET, slack=0)
        # The longest first, so that the threads end together.
        batches.sort(key=lambda batch: -len(batch) * len(lines[batch[0]]))
        inputs = [{"tokens": np.array([lines[at] for at in batch])} for batch in batches]
        run = partial(self._encoder.run, ["logits"])
        threads = min(self._threads, len(inputs), sum(map(len, lines)) // _TOKENS_A_THREAD)
        if threads <= 1:
            results = list(map(run, inputs))
        else:
            # A pool that outlived the call would hang in a fork of the caller's process.
            with ThreadPoolExecutor(threads) as pool:
                results = list(pool.map(run, inputs))
        rows: Floats = np.concatenate([logits for [logits] in results])[
            np.argsort(np.concatenate(batches))
        ]
        return rows


def load(bundle: Bundle, device: str, threads: int) -> ConversationScorer:
    return ConversationScorer(bundle, OnnxBackend(bundle, threads))
