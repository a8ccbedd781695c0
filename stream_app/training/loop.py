"""A seeded training loop that reports its progress and resumes from its checkpoint."""

import hashlib
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import torch
from safetensors.torch import load_file, save_file
from torch.nn.attention import SDPBackend, sdpa_kernel

_CHECKPOINT_SECONDS = 120
_PROGRESS_SECONDS = 15

Tensors = dict[str, torch.Tensor]


def fingerprint(*parts: Any) -> str:
    """Names a stage by all that decides its result, so that no run resumes another's work."""
    content = orjson.dumps(parts, default=lambda settings: settings.model_dump(mode="json"))
    return hashlib.sha256(content).hexdigest()[:16]


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    attention: AbstractContextManager[object] = nullcontext()
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif native := torch.cpu._is_avx512_bf16_supported():
        # On short lines, the CPU's fused attention would take a third of each step.
        attention = sdpa_kernel(SDPBackend.MATH)
    with torch.autocast(device.type, torch.bfloat16, enabled=native), attention:
        yield


def shuffled_batches(lengths: Sequence[int], size: int, rng: random.Random) -> list[list[int]]:
    """An epoch's indices, in batches of items of about one length."""
    order = rng.sample(range(len(lengths)), len(lengths))
    batches = []
    for start in range(0, len(order), size * 48):
        pool = sorted(order[start : start + size * 48], key=lengths.__getitem__)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def warm_cosine(done: float) -> float:
    """The share of the learning rate, once the share `done` of all steps is taken."""
    return min(1, done / 0.06) * (1 + math.cos(math.pi * done)) / 2


@dataclass
class Loop:
    """Trains `model` in place. An interrupted run ends with the weights of an unbroken one."""

    title: str
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    # The loss of the items with these indices.
    loss: Callable[[list[int]], torch.Tensor]
    checkpoint: Path
    say: Callable[[str], None]
    schedule: Callable[[float], float] = warm_cosine
    max_gradient_norm: float = 1
    # Measured after each epoch. The epoch with the highest is kept; without it, the last.
    dev_score: Callable[[], float] | None = None

    def run(self, lengths: Sequence[int], *, epochs: float, batch_size: int, seed: int) -> None:
        rng = random.Random(seed)
        batches = [
            batch
            for _ in range(math.ceil(epochs))
            for batch in shuffled_batches(lengths, batch_size, rng)
        ]
        per_epoch = len(batches) // math.ceil(epochs)
        total = math.ceil(epochs * per_epoch)
        taken, best_score, best = self._restore()
        if 0 < taken < total:
            self.say(f"{self.title}: resuming after step {taken} of {total}")
        losses: list[torch.Tensor] = []
        saved = said = time.monotonic()
        for step in range(taken + 1, total + 1):
            # Dropout and masking then depend on the step alone, not on where the run began.
            torch.manual_seed(seed * 1_000_003 + step)
            losses.append(self._step(batches[step - 1], step / (total + 1)))
            note = ""
            if self.dev_score and (step % per_epoch == 0 or step == total):
                self.model.eval()
                score = self.dev_score()
                note = f", dev {score:.3f}"
                if score > best_score:
                    best_score, best = score, self._weights()
            if note or step == total or time.monotonic() - said > _PROGRESS_SECONDS:
                mean = torch.stack(losses).mean().item()
                self.say(f"{self.title}: step {step} of {total}, loss {mean:.3f}{note}")
                losses, said = [], time.monotonic()
            if step == total:
                best = best or self._weights()
                self._save(step, best_score, {"best": best})
            elif time.monotonic() - saved >= _CHECKPOINT_SECONDS:
                parts = {"best": best, "model": self._weights(), "optimizer": self._moments()}
                self._save(step, best_score, parts)
                saved = time.monotonic()
        self.model.load_state_dict(best)
        self.model.eval()

    def _step(self, batch: list[int], done: float) -> torch.Tensor:
        if not self.model.training:
            self.model.train()
        rate = self.optimizer.defaults["lr"] * self.schedule(done)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group.get("boost", 1)
        loss = self.loss(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.max_gradient_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def _weights(self) -> Tensors:
        return {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}

    def _moments(self) -> Tensors:
        state = self.optimizer.state_dict()["state"]
        return {f"{index}/{name}": value for index in state for name, value in state[index].items()}

    def _save(self, step: int, best_score: float, parts: dict[str, Tensors]) -> None:
        tensors = {
            f"{part}/{name}": value.contiguous()
            for part in parts
            for name, value in parts[part].items()
        }
        tensors["progress"] = torch.tensor([step, best_score], dtype=torch.float64)
        partial = self.checkpoint.with_suffix(".partial")
        save_file(tensors, partial)
        partial.replace(self.checkpoint)

    def _restore(self) -> tuple[int, float, Tensors]:
        """The steps taken, and the best dev score and weights so far."""
        if not self.checkpoint.exists():
            return 0, -math.inf, {}
        tensors = load_file(self.checkpoint)
        step, best_score = tensors.pop("progress").tolist()
        parts: dict[str, Tensors] = {"best": {}, "model": {}, "optimizer": {}}
        for key, value in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = value
        if parts["model"]:
            self.model.load_state_dict(parts["model"])
            state = self.optimizer.state_dict()
            for key, value in parts["optimizer"].items():
                index, name = key.split("/")
                state["state"].setdefault(int(index), {})[name] = value
            self.optimizer.load_state_dict(state)
        return int(step), best_score, parts["best"]
