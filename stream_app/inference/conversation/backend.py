"""What the scorer needs of ONNX Runtime or torch."""

from collections.abc import Callable, Sequence
from typing import Protocol

from stream_app.inference.conversation.encoding import Floats, Integers, Words

# Word vectors and where they are present, as `LineNetwork` takes them.
LineInputs = tuple[Floats, Floats]


class Backend(Protocol):
    # The most words in one batch of lines, padding included.
    word_budget: int
    # What a run costs by itself, in words. Padding that costs less saves a run.
    words_a_run: int

    def lines(
        self, encode: Callable[[list[Words]], LineInputs], batches: Sequence[list[Words]]
    ) -> list[Floats]:
        """The logits of each batch."""
        ...

    def context(self, logits: Floats, earlier: Floats, senders: Integers) -> Floats:
        """Toxicity's logit for each line."""
        ...

    def encoder(self, lines: Sequence[list[int]]) -> Floats:
        """The encoder's logits for each line of tokens."""
        ...
