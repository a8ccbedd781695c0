"""What the teacher gives the fast model: a vector for each word, and its opinion of each line.

An encoder is far too slow to read every line of chat, but it can read every word once. Its
vectors let the small network carry "despise" over to "loathe", and one language over to another.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from stream_app.inference.conversation.encoding import Integers
from stream_app.inference.conversation.layout import ABUSE, ALL_HEADS
from stream_app.training.examples.example import Example
from stream_app.training.examples.lessons import Tokens
from stream_app.training.loop import fingerprint
from stream_app.training.recipes import Run
from stream_app.training.teacher.fitting import LEARNED
from stream_app.training.teacher.opinions import said
from stream_app.training.teacher.teacher import Teacher

# In words. Longer lines would take most of the teacher's time, and are little like chat.
_SHORT = 12


class Questions(NamedTuple):
    # How many lines the pass has, and the places of those that the teacher reads.
    lines: int
    asked: Integers
    tokens: Tokens


def vocabulary_of(texts: Iterable[str], size: int) -> list[str]:
    """The commonest words of the distinct lines, in that order."""
    counts = Counter(" ".join(set(texts)).split(" "))
    return sorted(counts, key=lambda word: (-counts[word], len(word), word))[:size]


class Teaching:
    def __init__(self, teacher: Teacher, version: str, run: Run) -> None:
        self._teacher, self._version, self._run = teacher, version, run
        self._device = torch.device(run.device)

    def questions(self, examples: Sequence[Example], most: int) -> Questions:
        """The lines that the teacher is to read. Those of which least is known come first."""
        asked = [at for at, each in enumerate(examples) if each.labels.get("piece") != 1]
        if len(asked) > most:
            asked.sort(key=lambda at: (_is_settled(examples[at]), len(examples[at].words) > _SHORT))
        alone = [examples[at]._replace(before=()) for at in asked[:most]]
        return Questions(len(examples), np.array(asked[:most], np.int64), self._tokens(alone))

    def meanings(self, words: list[str], width: int) -> Tensor:
        """A row for each word, after one of zeros for unknown words."""
        encoder = self._teacher.encoder.to(self._device)
        tokens = self._tokens([Example((word,), {}) for word in words])
        vectors = _principal(said(encoder.meanings, tokens, self._device), width)
        # Rounded as the bundle stores them.
        return torch.cat([torch.zeros(1, width), vectors]).half().float()

    def opinions(self, questions: Questions) -> Tensor:
        """Probabilities, or NaN where the teacher has no say. The work folder keeps them."""
        lines, asked, tokens = questions
        name = fingerprint(self._version, tokens.checksum)
        kept = self._run.work / f"opinions-{name}.safetensors"
        if not kept.exists():
            self._run.say(f"the teacher reads {len(asked):,} lines of {len(tokens.ids):,} tokens")
            logits = said(self._teacher.encoder.to(self._device), tokens, self._device)
            save_file({"rows": logits.sigmoid().half()}, kept.with_suffix(".partial"))
            kept.with_suffix(".partial").replace(kept)
        rows = torch.full((lines, len(ALL_HEADS)), torch.nan, dtype=torch.float16)
        rows[asked] = load_file(kept)["rows"]
        rows[:, [head not in LEARNED for head in ALL_HEADS]] = torch.nan
        return rows

    def _tokens(self, examples: Sequence[Example]) -> Tokens:
        return Tokens.of(examples, self._teacher.tokenizer, self._teacher.encoder.shape.places)


def _is_settled(example: Example) -> bool:
    """Whether somebody has said if the line is abuse, and of which kind."""
    labels = example.labels
    return labels.get("insult") == 0 or 1 in map(labels.get, (*ABUSE, "name", "opening"))


def _principal(vectors: torch.Tensor, width: int) -> torch.Tensor:
    """Half whitened: minor components gain a voice, and major ones stay the loudest."""
    centred = vectors - vectors.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
    reduced = centred @ axes[:, -width:] / variances[-width:].clamp(min=1e-9) ** 0.25
    result: torch.Tensor = reduced / reduced.std()
    return result
