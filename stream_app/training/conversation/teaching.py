"""What the teacher gives the fast model: a vector for each word, and labels where a line has none.

An encoder is far too slow to read every line of chat, but it can read every word once. Its
vectors let the small network carry "despise" over to "loathe", and one language over to another.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from stream_app.inference.conversation.encoding import Floats, Words
from stream_app.inference.conversation.layout import (
    ABUSE,
    ALL_HEADS,
    ASSESSED,
    ENCODER_GRAPH,
    SAFETY,
)
from stream_app.inference.conversation.onnx_backend import run_encoder
from stream_app.inference.conversation.reader import probabilities
from stream_app.inference.conversation.tokens import tokens_of
from stream_app.inference.onnx_session import open_session
from stream_app.training.examples.example import Example
from stream_app.training.loop import fingerprint
from stream_app.training.recipes import Run
from stream_app.training.teacher.export import encoder_files
from stream_app.training.teacher.teacher import Teacher

_TAUGHT = [(name, ALL_HEADS.index(name)) for name in (*ASSESSED, *SAFETY, "toxicity")]
# Lines between two saves of what the teacher has said.
_STEP = 20_000
# In words. Longer lines would take most of the teacher's time, and are little like chat.
_LONGEST = 20


def vocabulary_of(lines: Iterable[Words], size: int) -> list[str]:
    """The commonest words, in that order."""
    counts = Counter(word for words in lines for word in words)
    return sorted(counts, key=lambda word: (-counts[word], len(word), word))[:size]


class Teaching:
    """The teacher, run as a bundle will run it. What it says is kept in the work folder."""

    def __init__(self, teacher: Teacher, version: str, run: Run) -> None:
        self.files = encoder_files(teacher)
        self._teacher, self._run = teacher, run
        self._folder = run.work / f"teaching-{fingerprint(version)}"
        self._folder.mkdir(exist_ok=True)
        for name, content in self.files.items():
            (self._folder / name).write_bytes(content)
        self._session = open_session(self._folder / ENCODER_GRAPH, run.threads)

    def meanings(self, words: list[str], width: int) -> torch.Tensor:
        """A row for each word, after one of zeros for unknown words."""
        vectors = torch.from_numpy(self._said("meanings", list(zip(words))))
        # Rounded as the bundle stores them.
        return torch.cat([torch.zeros(1, width), _principal(vectors, width)]).half().float()

    def completed(self, examples: list[Example]) -> list[Example]:
        """Labels that are known stay, so that the two models do not share every mistake."""
        open_ = [at for at, each in enumerate(examples) if _is_open(each)]
        opinions = probabilities(self._said("logits", [examples[at].words for at in open_]))
        examples = examples.copy()
        for at, opinion in zip(open_, opinions.tolist(), strict=True):
            known = {name: each for name, each in examples[at].labels.items() if each in (0, 1)}
            taught = {name: opinion[column] for name, column in _TAUGHT}
            examples[at] = examples[at]._replace(labels=taught | known)
        return examples

    def _said(self, output: str, lines: Sequence[Words]) -> Floats:
        texts = [" ".join(words) for words in lines]
        known: dict[str, Floats] = {}
        for path in self._folder.glob(f"{output}-*.safetensors"):
            stored = load_file(path)
            known |= zip(
                stored["texts"].tobytes().decode().split("\n"), stored["rows"], strict=True
            )
        new = sorted(set(texts).difference(known))
        places = self._teacher.encoder.shape.places
        for start in range(0, len(new), _STEP):
            self._run.say(f"the teacher's {output}: line {start + 1:,} of {len(new):,}")
            part = new[start : start + _STEP]
            tokens = [tokens_of(self._teacher.tokenizer, (*t.split(),))[:places] for t in part]
            rows = run_encoder(self._session, output, tokens).astype(np.float16)
            path = self._folder / f"{output}-{fingerprint(part)}.safetensors"
            joined = np.frombuffer("\n".join(part).encode(), np.uint8)
            save_file({"texts": joined, "rows": rows}, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
            known |= zip(part, rows, strict=True)
        return np.array([known[text] for text in texts], np.float32)


def _is_open(example: Example) -> bool:
    """Whether nobody has said if the line is abuse, or of which kind."""
    labels = example.labels
    settled = labels.get("insult") == 0 or 1 in map(labels.get, (*ABUSE, "piece", "opening"))
    return not settled and len(example.words) <= _LONGEST


def _principal(vectors: torch.Tensor, width: int) -> torch.Tensor:
    """Half whitened: minor components gain a voice, and major ones stay the loudest."""
    centred = vectors - vectors.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred / len(centred))
    reduced = centred @ axes[:, -width:] / variances[-width:].clamp(min=1e-9) ** 0.25
    result: torch.Tensor = reduced / reduced.std()
    return result
