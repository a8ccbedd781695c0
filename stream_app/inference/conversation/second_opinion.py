"""The encoder's opinion of the few lines that the fast model may be wrong about.

Two unlike models rarely make the same mistake, so the mean of their logits raises far fewer false
alarms than either. The encoder costs about twenty times as much, so most lines never reach it.
"""

from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from stream_app.contract.scores import SAFETY
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend
from stream_app.inference.conversation.encoding import Floats, Turn, Words
from stream_app.inference.conversation.layout import ALL_HEADS, ENCODER_TOKENIZER, GRAVE, Shape
from stream_app.inference.conversation.tokens import ids_of, tokens_of
from stream_app.text.lexicon import category_of

# The most tokens that are read of one line, which bounds what a long one can cost.
_TOKENS = 160
_GRAVE = [ALL_HEADS.index(name) for name in GRAVE]
_SAFETY = [ALL_HEADS.index(name) for name in SAFETY]
_INSULT, _TOXICITY = map(ALL_HEADS.index, ("insult", "toxicity"))
# The fast model's logits from which a line is in doubt.
_GRAVE_DOUBT = -1.6
_SAFETY_DOUBT = -3.0
_INSULT_DOUBT = -0.7
_FOREIGN_DOUBT = -2.5
# From these, the encoder seldom changes an insult's verdict. A listed word makes that so sooner.
_SURE_INSULT, _SURE_LISTED_INSULT = 2.0, 0.0
# The languages in which the fast model has read real game chat.
_FAMILIAR = (None, "en", "ru")
_MOST_ANSWERS = 10_000

# The packed tokens of a window that is in doubt.
Question = bytes


class SecondOpinion:
    def __init__(self, bundle: Bundle, shape: Shape, backend: Backend) -> None:
        self._bundle, self._backend = bundle, backend
        self._room = min(_TOKENS, shape.encoder.places if shape.encoder else 0)
        self._shares = np.array([shape.encoder_shares.get(h, 0) for h in ALL_HEADS], np.float32)
        self._foreign = set(bundle.manifest.languages).difference(_FAMILIAR)
        # A plain dict, since two threads use it.
        self._answers: dict[Question, Floats] = {}

    @cached_property
    def _ids(self) -> Callable[[Words], list[int]]:
        return partial(ids_of, Tokenizer.from_file(str(self._bundle.file(ENCODER_TOKENIZER))))

    def questions(
        self, lines: list[list[Words]], languages: Sequence[str | None], logits: Floats
    ) -> dict[int, dict[int, Question]]:
        """By the line, and by the row of `logits`, which has one for each window of each line."""
        windows = list(chain.from_iterable(lines))
        owners = np.repeat(np.arange(len(lines)), list(map(len, lines)))
        foreign = np.array([language in self._foreign for language in languages])[owners]
        doubts = self._doubts(windows, foreign, logits)
        if not len(rows := np.flatnonzero(doubts > 0)):
            return {}
        rooms = [self._room] * len(lines)
        chosen: dict[int, dict[int, Question]] = {}
        for row in rows[np.argsort(-doubts[rows], kind="stable")].tolist():
            if rooms[owners[row]] > 0:
                tokens = tokens_of(self._ids, windows[row])
                rooms[owners[row]] -= len(tokens)
                if rooms[owners[row]] >= 0:
                    chosen.setdefault(owners[row], {})[row] = array("I", tokens).tobytes()
        return chosen

    def is_answered(self, question: Question) -> bool:
        return question in self._answers

    def ask_ahead(self, questions: Collection[Question]) -> None:
        """Any thread may call this."""
        self._ask([question for question in questions if not self.is_answered(question)])

    def revise(self, questions: Mapping[int, Question], logits: Floats) -> None:
        """Mend these rows in place."""
        answers = {question: self._answers.get(question) for question in questions.values()}
        answers |= self._ask([question for question, said in answers.items() if said is None])
        rows, opinions = list(questions), np.array([answers[q] for q in questions.values()])
        logits[rows] += self._shares * (opinions - logits[rows])

    def of(self, lines: Sequence[Words], logits: Floats) -> Floats:
        """The fast model's `logits` of these lines, with the encoder's share in them."""
        opinions = self._backend.encoder([tokens_of(self._ids, w)[: self._room] for w in lines])
        return logits + self._shares * (opinions - logits)

    def after(self, replies: Sequence[tuple[Turn, Words]]) -> Floats:
        """The encoder's logits of each reply, read after the line that it answers."""
        tokens = [tokens_of(self._ids, words, [turn])[: self._room] for turn, words in replies]
        return self._backend.encoder(tokens)

    def _ask(self, questions: list[Question]) -> dict[Question, Floats]:
        if not questions:
            return {}
        opinions = self._backend.encoder([array("I", each).tolist() for each in questions])
        answers = dict(zip(questions, opinions, strict=True))
        if len(self._answers) > _MOST_ANSWERS:
            self._answers.clear()
        self._answers.update(answers)
        return answers

    def _doubts(self, windows: list[Words], foreign: np.ndarray, logits: Floats) -> Floats:
        """Above zero for a window that is in doubt, and the higher the graver."""
        doubts: Floats = logits[:, _GRAVE].max(1) - _GRAVE_DOUBT
        np.maximum(doubts, logits[:, _SAFETY].max(1) - _SAFETY_DOUBT, out=doubts)
        if not self._shares[_INSULT]:
            return doubts
        insults = logits[:, _INSULT] - _INSULT_DOUBT
        for row in np.flatnonzero(insults > 0).tolist():
            listed = any(map(category_of, windows[row]))
            if logits[row, _INSULT] > (_SURE_LISTED_INSULT if listed else _SURE_INSULT):
                insults[row] = 0
        others = (logits[:, _TOXICITY] - _FOREIGN_DOUBT) * foreign
        np.maximum(doubts, np.maximum(insults, others), out=doubts)
        return doubts
