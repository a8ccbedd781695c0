"""Reading a line on its own, once: most lines repeat, and each is later another's context."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import compress, repeat

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream_app.contract.scores import FIRST_TAUNT, SAFETY, Score
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import NOBODY, Floats, Words, as_bytes, words_of
from stream_app.inference.conversation.fast_model import FastModel, highest
from stream_app.inference.conversation.languages import Languages
from stream_app.inference.conversation.layout import (
    ABUSE,
    ALL_HEADS,
    ASSESSED,
    HEADS,
    LANGUAGE_WEIGHTS,
    Shape,
)
from stream_app.inference.conversation.memory import Memory
from stream_app.inference.conversation.second_opinion import Question, SecondOpinion

# 63 MB of texts' logits, which is the contexts of about 75,000 matches.
_REMEMBERED = 540_000
# Entries and total length of a generation, for each cache. Together they hold about 15 MB.
_TEXTS = 4000, 150_000
_GLANCES = 2000, 20_000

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


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """Rounded, since verdicts carry them as they are."""
    return (0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2)).round(5)


class Reader:
    def __init__(self, bundle: Bundle, shape: Shape, backend: Backend) -> None:
        self._shape, self._backend = shape, backend
        self.fast = FastModel(bundle, shape, backend)
        self.second_opinion = SecondOpinion(bundle, shape, backend) if shape.encoder else None
        self._languages = Languages(bundle) if LANGUAGE_WEIGHTS in bundle.manifest.files else None
        # A row is a line's logits, and then its language's place in `_names`.
        self._names = [None, *(self._languages.names if self._languages else ())]
        self._memory = Memory(_REMEMBERED, len(shape.heads) + 1)
        self._texts: Cache[str, Reading] = Cache(*_TEXTS)
        self._glances: Cache[Words, Reading] = Cache(*_GLANCES)

    def texts(
        self, texts: Collection[str], put_off: set[Question] | None = None
    ) -> dict[str, Reading]:
        """Given `put_off`, a text that would wait for the encoder only adds its questions."""
        if new := self._texts.missing(texts):
            lines = dict(zip(new, map(words_of, new), strict=True))
            rows, ready = self._rows(new, lines.__getitem__, put_off)
            readings = self._readings(list(lines.values()), rows, calibrated=True)
            self._texts.add(list(compress(new, ready)), compress(readings, ready))
        cached = self._texts.current
        return {text: cached[text] for text in texts if text in cached}

    def earlier(self, texts: Sequence[str]) -> tuple[Floats, NDArray[np.float64]]:
        """All that a context needs of its lines: the logits of HEADS, and each one's `opening`."""
        rows, _ = self._rows(texts, words_of, None)
        return rows[:, : len(HEADS)], probabilities(rows[:, _OPENING:-1]).max(1, initial=0)

    def are_ready(self, texts: Sequence[str], put_off: set[Question]) -> list[bool]:
        """Whether `earlier` could answer without the encoder."""
        return self._rows(texts, words_of, put_off)[1]

    def lines(self, lines: Iterable[Words]) -> dict[Words, Reading]:
        if not (unique := list(set(lines))):
            return {}
        readings = self._readings(unique, self._read(unique, None)[0], calibrated=True)
        return dict(zip(unique, readings, strict=True))

    def glances(self, lines: Iterable[Words]) -> Mapping[Words, Reading]:
        """Readings by the fast model alone, with no language and an uncalibrated toxicity."""
        if new := self._glances.missing(lines):
            rows = np.column_stack([self.fast.of_lines(new), np.zeros(len(new), np.float32)])
            self._glances.add(new, self._readings(new, rows, calibrated=False))
        return self._glances.current

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        """None if the model never learned names. They are few, so the encoder reads every one."""
        if not self.second_opinion or not names:
            return None
        lines = [words_of(name)[: self._shape.window] for name in names]
        fast = self.fast.of_lines(lines)
        unfit: list[float] = probabilities(self.second_opinion.of(lines, fast)[:, _NAME]).tolist()
        return unfit

    def _rows(
        self, texts: Sequence[str], words: Callable[[str], Words], put_off: set[Question] | None
    ) -> tuple[Floats, list[bool]]:
        """From memory, or else from the model. A row that is not ready lacks its second opinion."""
        rows, ready = self._memory.recall(texts)
        if unknown := np.flatnonzero(~ready).tolist():
            lines: dict[Words, int] = {}
            new = dict.fromkeys(texts[at] for at in unknown)
            places = {text: lines.setdefault(words(text), len(lines)) for text in new}
            read, whole = self._read(list(lines), put_off)
            asked = [places[texts[at]] for at in unknown]
            rows[unknown], ready[unknown] = read[asked], whole[asked]
            kept = [text for text, place in places.items() if whole[place]]
            self._memory.keep(kept, read[[places[text] for text in kept]])
        return rows, ready.tolist()

    def _read(
        self, lines: list[Words], put_off: set[Question] | None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """A row for each line, and whether it has all its second opinions."""
        languages = self._languages.of(lines) if self._languages else [None] * len(lines)
        parts, whole = self.fast.windows(lines), np.ones(len(lines), np.bool_)
        logits = self.fast.of_windows(parts)
        if opinion := self.second_opinion:
            questions: dict[int, Question] = {}
            for line, asked in opinion.questions(parts, languages, logits).items():
                if put_off is None or all(map(opinion.is_answered, asked.values())):
                    questions |= asked
                else:
                    put_off.update(asked.values())
                    whole[line] = False
            if questions:
                opinion.revise(questions, logits)
        numbers = np.array(list(map(self._names.index, languages)), np.float32)
        return np.column_stack([highest(logits, parts), numbers]), whole

    def _readings(self, new: list[Words], rows: Floats, *, calibrated: bool) -> Iterable[Reading]:
        logits, languages = rows[:, :-1], [self._names[int(n)] for n in rows[:, -1].tolist()]
        chances = probabilities(logits)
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
        if calibrated:
            no_context = np.zeros_like(logits[:, None]), np.full((len(new), 1), NOBODY, np.int64)
            toxicity = probabilities(self._backend.context(logits, *no_context))
        categories = chances[:, : len(ASSESSED)]
        taunting = categories[:, _TAUNT].tolist()
        categories[:, _TAUNT] = (categories[:, _TAUNT] * FIRST_TAUNT).round(5)
        named = map(dict, map(zip, repeat(_NAMED), np.hstack([categories, safety]).tolist()))
        scores = map(Score, toxicity.tolist(), named, repeat(None), languages)
        pieces = chances[:, _PIECE].tolist()
        offences = categories[:, _ABUSE].max(1).tolist()
        return map(Reading, new, as_bytes(logits), scores, offences, taunting, pieces)
