"""Reading a line on its own, once: most lines repeat, and each is later another's context."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream_app.contract.scores import FIRST_TAUNT, SAFETY, Score
from stream_app.inference.batching import by_length
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend, LineInputs
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import (
    NOBODY,
    Floats,
    Words,
    WordTables,
    as_bytes,
    windows,
    words_of,
)
from stream_app.inference.conversation.languages import Languages
from stream_app.inference.conversation.layout import (
    ABUSE,
    ALL_HEADS,
    ASSESSED,
    HEADS,
    LANGUAGE_WEIGHTS,
    Shape,
)
from stream_app.inference.conversation.second_opinion import SecondOpinion

# Entries and total length of a generation, for each cache. Together they hold about 100 MB.
_TEXTS = 35_000, 1_000_000
_LINES = 15_000, 100_000
_WORDS = 10_000, 200_000

# `grooming` reaches 1 with this many sure signs. Children pry too, so that counts for less.
_GROOMING_SIGNS = 2.1
_PRYING_WEIGHT = 0.5

_NAMED = (*ASSESSED, *SAFETY)
_ABUSE = [HEADS.index(name) for name in ABUSE]
_TAUNT = HEADS.index("taunt")
_TOXICITY = HEADS.index("toxicity")
_PIECE = HEADS.index("piece")
_SAFETY = slice(len(HEADS), len(HEADS) + len(SAFETY))
_PRYING, _GROOMING = map(SAFETY.index, ("prying", "grooming"))
_NAME = ALL_HEADS.index("name")
_OPENING = ALL_HEADS.index("opening")


class Reading(Struct, frozen=True, gc=False):
    """What a line says with no context."""

    words: Words
    # A float32 for each of HEADS.
    logits: bytes
    score: Score
    # The highest of ABUSE.
    offence: float
    # Whether it is a taunt at all, repeated or not.
    taunting: float
    # Whether it could be part of a sentence that is sent in pieces.
    piece: float
    # Whether it could make a plain reply to it cruel.
    opening: float


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """Rounded, since verdicts carry them as they are."""
    return (0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2)).round(5)


class Reader:
    def __init__(self, bundle: Bundle, shape: Shape, backend: Backend) -> None:
        self._shape, self._backend = shape, backend
        self.tables = WordTables.of(bundle)
        self.second_opinion = SecondOpinion(bundle, shape, backend) if shape.encoder else None
        self._languages = Languages(bundle) if LANGUAGE_WEIGHTS in bundle.manifest.files else None
        self._texts: Cache[str, Reading] = Cache(*_TEXTS)
        self._lines: Cache[Words, Reading] = Cache(*_LINES)
        self._glances: Cache[Words, Reading] = Cache(*_LINES)
        self._vectors: Cache[str, bytes] = Cache(*_WORDS)

    def texts(self, texts: Iterable[str]) -> Mapping[str, Reading]:
        """A reading of each text, among others."""
        if new := self._texts.missing(texts):
            lines = list(map(words_of, new))
            self._texts.add(new, map(self.lines(lines).__getitem__, lines))
        return self._texts.current

    def lines(self, lines: Iterable[Words]) -> Mapping[Words, Reading]:
        if new := self._lines.missing(lines):
            self._lines.add(new, self._read(new, whole=True))
        return self._lines.current

    def glances(self, lines: Iterable[Words]) -> Mapping[Words, Reading]:
        """Readings by the fast model alone, with no language and an uncalibrated toxicity."""
        if new := self._glances.missing(lines):
            self._glances.add(new, self._read(new, whole=False))
        return self._glances.current

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        """None if the model never learned names. They are few, so the encoder reads every one."""
        if not self.second_opinion or not names:
            return None
        lines = [words_of(name)[: self._shape.window] for name in names]
        fast = self._logits(lines, [None] * len(lines), None)
        unfit: list[float] = probabilities(self.second_opinion.of(lines, fast)[:, _NAME]).tolist()
        return unfit

    def _read(self, new: list[Words], *, whole: bool) -> Iterable[Reading]:
        languages: list[str | None] = [None] * len(new)
        if whole and self._languages:
            languages = self._languages.of(new)
        logits = self._logits(new, languages, self.second_opinion if whole else None)
        chances = probabilities(logits)
        openings = chances[:, _OPENING:].max(1, initial=0).tolist()
        safety = chances[:, _SAFETY]
        if safety.size:
            # The root lets faint signs add up, and most of them are faint.
            roots = np.sqrt(safety)
            signs = np.maximum(roots[:, _GROOMING], roots[:, _PRYING] * _PRYING_WEIGHT)
            # A request is prying whether it is for details or for secrecy.
            safety[:, _PRYING] = safety[:, [_PRYING, _GROOMING]].max(1)
            safety[:, _GROOMING] = (signs / _GROOMING_SIGNS).round(5)
        logits = np.ascontiguousarray(logits[:, : len(HEADS)])
        toxicity = chances[:, _TOXICITY]
        if whole:
            no_context = np.zeros_like(logits[:, None]), np.full((len(new), 1), NOBODY, np.int64)
            toxicity = probabilities(self._backend.context(logits, *no_context))
        categories = chances[:, : len(ASSESSED)]
        taunting = categories[:, _TAUNT].tolist()
        categories[:, _TAUNT] = (categories[:, _TAUNT] * FIRST_TAUNT).round(5)
        named = map(dict, map(zip, repeat(_NAMED), np.hstack([categories, safety]).tolist()))
        scores = map(Score, toxicity.tolist(), named, repeat(None), languages)
        pieces = chances[:, _PIECE].tolist()
        offences = categories[:, _ABUSE].max(1).tolist()
        return map(Reading, new, as_bytes(logits), scores, offences, taunting, pieces, openings)

    def _logits(
        self, lines: list[Words], languages: list[str | None], opinion: SecondOpinion | None
    ) -> Floats:
        """Of a line's windows, the highest logit of each head."""
        parts = [windows(words or ("",), self._shape.window) for words in lines]
        unique = list(set(chain.from_iterable(parts)))
        limits = self._backend.word_budget, self._backend.words_a_run
        batches = [[unique[i] for i in each] for each in by_length(list(map(len, unique)), *limits)]
        logits = np.concatenate(self._backend.lines(self._encode, batches))
        rows = {window: row for row, window in enumerate(chain.from_iterable(batches))}
        logits = logits[[rows[window] for window in chain.from_iterable(parts)]]
        if opinion:
            opinion.revise(parts, languages, logits)
        if len(logits) == len(lines):
            return logits
        counts = np.array([len(each) for each in parts])
        return np.maximum.reduceat(logits, counts.cumsum() - counts)

    def _encode(self, batch: list[Words]) -> LineInputs:
        if new := self._vectors.missing(chain.from_iterable(batch)):
            self._vectors.add(new, as_bytes(self.tables.vectors(new)))
        vectors, shape = self._vectors.current, self._shape
        present = np.arange(len(batch[-1])) < np.array([len(words) for words in batch])[:, None]
        words = np.zeros((*present.shape, shape.word_width), np.float32)
        joined = b"".join([vectors[word] for words in batch for word in words])
        words[present] = np.frombuffer(joined, np.float32).reshape(-1, words.shape[2])
        return words, present.astype(np.float32)
