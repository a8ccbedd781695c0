"""Scoring with a bundle of the proactive method, on any backend."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from stream_app.contract.errors import UserError, describe
from stream_app.contract.scores import Score
from stream_app.contract.utterances import Utterance
from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.proactive.encoding import ContextEncoder, Inputs, Layout

Floats = NDArray[np.float64]
# Token ids and their attention mask.
Batch = tuple[NDArray[np.int64], NDArray[np.int64]]
# From each batch to its logits, for clean and for toxic.
Forward = Callable[[Sequence[Batch]], Iterable[NDArray[np.float32]]]

CPU_BATCH_TOKENS = 2048
_RUN = 512


class Calibration(BaseModel, frozen=True):
    """Undoes the class weights, so that a score is a probability."""

    slope: float
    intercept: float

    def probabilities(self, margins: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -(self.slope * margins + self.intercept)))


class ProactiveSettings(BaseModel, frozen=True):
    """The `settings` of the manifest."""

    layout: Layout
    pad_id: int
    calibration: Calibration


def padded(inputs: Sequence[Sequence[int]], pad_id: int) -> Batch:
    lengths = np.array([len(ids) for ids in inputs])
    mask = np.arange(lengths.max()) < lengths[:, None]
    batch = np.full(mask.shape, pad_id, np.int64)
    batch[mask] = [token for ids in inputs for token in ids]
    return batch, mask.astype(np.int64)


def margins(lines: Sequence[Inputs], forward: Forward, pad_id: int, batch_tokens: int) -> Floats:
    """Each encoded line's toxic logit less its clean one, at the worst of its inputs."""
    inputs = list(dict.fromkeys(tuple(ids) for line in lines for ids in line))
    groups = [
        [inputs[index] for index in group]
        for group in by_length([len(ids) for ids in inputs], batch_tokens)
    ]
    found: dict[tuple[int, ...], float] = {}
    batches = [padded(group, pad_id) for group in groups]
    for group, logits in zip(groups, forward(batches), strict=True):
        found.update(zip(group, (logits[:, 1] - logits[:, 0]).tolist(), strict=True))
    return np.array([max(found[tuple(ids)] for ids in line) for line in lines])


class ProactiveScorer:
    def __init__(
        self,
        bundle: Bundle,
        forward: Forward,
        batch_tokens: int,
        each: Callable[..., Iterable[list[Inputs]]] = map,
    ) -> None:
        """`each` maps the encoder over runs of lines, and may work ahead of the model."""
        try:
            self._settings = ProactiveSettings.model_validate(bundle.manifest.settings)
        except ValidationError as error:
            raise UserError(f"The model in {bundle.path} is damaged: {describe(error)}") from None
        tokenizer_json = bundle.file("tokenizer.json").read_text("utf-8")
        self._encoder = ContextEncoder(tokenizer_json, self._settings.layout)
        self._forward = forward
        self._batch_tokens = batch_tokens
        self._each = each

    def score(self, utterances: Sequence[Utterance]) -> list[Score]:
        runs = [utterances[start : start + _RUN] for start in range(0, len(utterances), _RUN)]
        scores = []
        for lines in self._each(self._encode, runs):
            found = margins(lines, self._forward, self._settings.pad_id, self._batch_tokens)
            toxicity = self._settings.calibration.probabilities(found).round(6).reshape(2, -1)
            scores += [Score(whole, {}, Score(part, {})) for whole, part in toxicity.T.tolist()]
        return scores

    def _encode(self, utterances: Sequence[Utterance]) -> list[Inputs]:
        """Every line in its context, then every line alone."""
        alone = [Utterance(utterance.event, ()) for utterance in utterances]
        return [self._encoder.encode(utterance) for utterance in (*utterances, *alone)]
