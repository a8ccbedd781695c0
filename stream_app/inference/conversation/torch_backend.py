"""The networks in torch, in half precision on a GPU."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from safetensors.torch import load_file

from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import LineInputs
from stream_app.inference.conversation.encoder import Encoder, padded
from stream_app.inference.conversation.encoding import Floats, Integers, Words
from stream_app.inference.conversation.layout import ENCODER_WEIGHTS, WEIGHTS, Shape
from stream_app.inference.conversation.network import Networks
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.torch_device import one_ahead, open_device, serving_dtype


class TorchBackend:
    word_budget = 32_768
    words_a_run = 8192

    def __init__(self, bundle: Bundle, device: torch.device, dtype: torch.dtype) -> None:
        self._device, self._dtype = device, dtype
        shape = Shape.model_validate(bundle.manifest.settings)
        self._networks = Networks(shape)
        self._networks.load(load_file(bundle.file(WEIGHTS)))
        self._networks.to(device, dtype).eval()
        if shape.encoder:
            self._encoder = Encoder(shape.encoder)
            self._encoder.load(load_file(bundle.file(ENCODER_WEIGHTS)))
            self._encoder.to(device, dtype).eval()

    @torch.inference_mode()
    def lines(
        self, encode: Callable[[list[Words]], LineInputs], batches: Sequence[list[Words]]
    ) -> list[Floats]:
        # Every batch is queued before any result is fetched, since a fetch waits for the GPU.
        queued = [
            self._networks.lines(self._floats(words), self._floats(present))
            for words, present in one_ahead(encode, batches)
        ]
        return [logits.float().cpu().numpy() for logits in queued]

    @torch.inference_mode()
    def context(self, logits: Floats, earlier: Floats, senders: Integers) -> Floats:
        tokens = torch.tensor(senders, device=self._device)
        queued = self._networks.context(self._floats(logits), self._floats(earlier), tokens)
        toxicity: Floats = queued.float().cpu().numpy()
        return toxicity

    @torch.inference_mode()
    def encoder(self, lines: Sequence[list[int]]) -> Floats:
        batches = by_length(list(map(len, lines)), self.word_budget, self.words_a_run)
        queued = [self._encoder(padded([lines[at] for at in b], self._device)) for b in batches]
        logits: Floats = torch.cat(queued).float().cpu().numpy()
        return logits[np.argsort(np.concatenate(batches))]

    def _floats(self, array: Floats) -> torch.Tensor:
        return torch.tensor(array, dtype=self._dtype).to(self._device, non_blocking=True)


def load(bundle: Bundle, device: str, threads: int) -> ConversationScorer:
    opened = open_device(device)
    torch.set_num_threads(threads)
    return ConversationScorer(bundle, TorchBackend(bundle, opened, serving_dtype(opened)))
