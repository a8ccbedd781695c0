"""The vocabulary, and what pretrained encoders know of each of its words.

An encoder is far too slow to read every line of chat, but it can read every word once. Its
vectors let the small network carry "despise" over to "loathe", and English over to Russian.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from stream_app.inference.conversation.encoding import Words
from stream_app.training.conversation.pretrained import outputs
from stream_app.training.loop import fingerprint
from stream_app.training.recipes import Run, Settings


class Encoder(Settings, frozen=True):
    # A Hugging Face name, or a folder.
    name: str
    # How many of its principal components are kept.
    width: PositiveInt
    # It reads only words of ASCII letters.
    english_only: bool = False


def vocabulary_of(lines: Iterable[Words], size: int) -> list[str]:
    """The commonest words, in that order."""
    counts = Counter(word for words in lines for word in words)
    return sorted(counts, key=lambda word: (-counts[word], len(word), word))[:size]


def meanings_of(words: list[str], encoders: Iterable[Encoder], run: Run) -> torch.Tensor:
    """A row for each word, after one of zeros for unknown words."""
    parts = []
    for encoder in encoders:
        rows = [
            row
            for row, word in enumerate(words, 1)
            if not encoder.english_only or (word.isascii() and word.isalpha())
        ]
        part = torch.zeros(len(words) + 1, encoder.width)
        vectors = _remembered([words[row - 1] for row in rows], encoder.name, run)
        part[rows] = _principal(vectors, encoder.width)
        parts.append(part)
    # Rounded as the bundle stores them.
    return torch.cat(parts, 1).half().float()


def _principal(vectors: torch.Tensor, width: int) -> torch.Tensor:
    """Half whitened: minor components gain a voice, and major ones stay the loudest."""
    centred = vectors - vectors.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
    reduced = centred @ axes[:, -width:] / variances[-width:].clamp(min=1e-9) ** 0.25
    result: torch.Tensor = reduced / reduced.std()
    return result


def _remembered(words: list[str], name: str, run: Run) -> torch.Tensor:
    """Each word's vector. Those of earlier runs are kept in the work folder."""
    path = run.work / f"meanings-{fingerprint(name)}.safetensors"
    stored = load_file(path) if path.exists() else {}
    known = stored["words"].numpy().tobytes().decode().split("\n") if stored else []
    if new := sorted(set(words).difference(known)):
        known += new
        vectors = outputs(name, AutoModel, new, _mean_state, run).half()
        stored = {
            "words": torch.frombuffer(bytearray("\n".join(known).encode()), dtype=torch.uint8),
            "vectors": torch.cat([stored["vectors"], vectors]) if stored else vectors,
        }
        save_file(stored, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    rows = {word: row for row, word in enumerate(known)}
    return stored["vectors"][[rows[word] for word in words]].float()


def _mean_state(output: Any, mask: torch.Tensor) -> torch.Tensor:
    states: torch.Tensor = output.last_hidden_state * mask[:, :, None]
    return states.sum(1) / mask.sum(1, keepdim=True)
