"""Class-weighted fine-tuning of a sequence classifier, selected and calibrated on dev matches."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sklearn.metrics import roc_auc_score

from stream_app.inference.proactive.encoding import Inputs
from stream_app.inference.proactive.scorer import Calibration, Floats, margins, padded
from stream_app.inference.proactive.torch_backend import batch_tokens, forward_of, model_inputs
from stream_app.training.loop import Loop, fingerprint, mixed_precision
from stream_app.training.proactive.decision import calibrate
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.matches import Split
from stream_app.training.proactive.pretraining import Pretrained
from stream_app.training.proactive.settings import Finetuning
from stream_app.training.recipes import Run


class Finetuned(NamedTuple):
    classifier: Any
    calibration: Calibration
    test_probabilities: Floats


class Finetuner:
    def __init__(
        self,
        encoder: Encoder,
        pretrained: Pretrained | None,
        split: Split,
        settings: Finetuning,
        seed: int,
        run: Run,
    ) -> None:
        self._encoder, self._pretrained, self._settings = encoder, pretrained, settings
        self._seed, self._run = seed, run
        self._train, self._dev, self._test = (
            [encoder.context.encode(example.utterance) for example in part] for part in split
        )
        self._train_toxic, self._dev_toxic, _ = labels = [
            [example.toxic for example in part] for part in split
        ]
        start = pretrained.fingerprint if pretrained else encoder.name
        name = fingerprint(start, settings, seed, self._train, self._dev, self._test, labels)
        self.checkpoint: Path = run.work / f"finetuning-{name}.safetensors"

    def finetune(
        self, title: str, watch: Callable[[float, Floats], None] | None = None
    ) -> Finetuned:
        """After each epoch, `watch` is given its dev AUC and its margins on the test lines."""
        settings, pad_id = self._settings, self._encoder.pad_id
        classifier = self._encoder.classifier(self._seed)
        if self._pretrained:
            # Not strict: a language model has no pooler, so the classifier keeps its own.
            classifier.base_model.load_state_dict(self._pretrained.weights, strict=False)
        device = classifier.to(self._run.device).device
        inputs = [ids for line in self._train for ids in line]
        lines = zip(self._train, self._train_toxic, strict=True)
        labels = torch.tensor([int(toxic) for line, toxic in lines for _ in line], device=device)
        weights = class_weights(labels, settings.toxic_weight)

        def loss(batch: list[int]) -> torch.Tensor:
            tensors = model_inputs(padded([inputs[index] for index in batch], pad_id), device)
            with mixed_precision(device):
                logits = classifier(**tensors).logits
            # torch's weighted mean would cancel the weights in a batch of one class.
            total = torch.nn.functional.cross_entropy(
                logits.float(), labels[batch], weights, reduction="sum"
            )
            return total / settings.batch_size

        def scored(lines: list[Inputs]) -> Floats:
            return margins(lines, forward_of(classifier), pad_id, batch_tokens(device))

        def dev_auc() -> float:
            with mixed_precision(device):
                auc = float(roc_auc_score(self._dev_toxic, scored(self._dev)))
                if watch:
                    watch(auc, scored(self._test))
            return auc

        optimizer = torch.optim.AdamW(classifier.parameters(), settings.learning_rate, fused=True)
        Loop(
            title,
            classifier,
            optimizer,
            loss,
            self.checkpoint,
            self._run.say,
            max_gradient_norm=1 if settings.clip_gradients else math.inf,
            dev_score=dev_auc,
        ).run(
            [len(ids) for ids in inputs],
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            seed=self._seed,
        )
        calibration = calibrate(scored(self._dev), self._dev_toxic)
        return Finetuned(classifier, calibration, calibration.probabilities(scored(self._test)))


def class_weights(labels: torch.Tensor, toxic_weight: float | str) -> torch.Tensor:
    """Of a clean line and a toxic one, scaled so that the mean line weighs 1."""
    clean, toxic = labels.bincount(minlength=2).tolist()
    ratio = clean / toxic if isinstance(toxic_weight, str) else toxic_weight
    weights = torch.tensor([1, ratio], device=labels.device)
    return weights / weights[labels].mean()
