"""The networks in ONNX Runtime."""

from collections.abc import Callable, Sequence

from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import LineInputs
from stream_app.inference.conversation.encoding import Floats, Integers, Words
from stream_app.inference.conversation.layout import CONTEXT_GRAPH, LINES_GRAPH
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.onnx_session import open_session


class OnnxBackend:
    # Activations of this many words stay in a core's cache.
    word_budget = 512
    words_a_run = 24

    def __init__(self, bundle: Bundle, threads: int) -> None:
        self._lines = open_session(bundle.file(LINES_GRAPH), threads)
        self._context = open_session(bundle.file(CONTEXT_GRAPH), 1)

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


def load(bundle: Bundle, device: str, threads: int) -> ConversationScorer:
    return ConversationScorer(bundle, OnnxBackend(bundle, threads))
