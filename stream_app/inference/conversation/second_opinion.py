"""The encoder's opinion of the few lines that the fast model may be wrong about.

Two unlike models rarely make the same mistake, so the mean of their logits raises far fewer false
alarms than either. The encoder costs about twenty times as much, so most lines never reach it.
"""

from collections.abc import Sequence
from functools import partial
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


class SecondOpinion:
    def __init__(self, bundle: Bundle, shape: Shape, backend: Backend) -> None:
        self._ids = partial(ids_of, Tokenizer.from_file(str(bundle.file(ENCODER_TOKENIZER))))
        self._backend = backend
        self._room = min(_TOKENS, shape.encoder.places if shape.encoder else 0)
        self._shares = np.array([shape.encoder_shares.get(h, 0) for h in ALL_HEADS], np.float32)
        self._foreign = set(bundle.manifest.languages).difference(_FAMILIAR)

    def revise(
        self, lines: list[list[Words]], languages: Sequence[str | None], logits: Floats
    ) -> None:
        """Mend `logits` in place. It has a row for each window of each line."""
        windows = list(chain.from_iterable(lines))
        owners = np.repeat(np.arange(len(lines)), list(map(len, lines)))
        foreign = np.array([language in self._foreign for language in languages])[owners]
        doubts = self._doubts(windows, foreign, logits)
        rows = np.flatnonzero(doubts > 0)
        rooms = [self._room] * len(lines)
        chosen = {}
        for row in rows[np.argsort(-doubts[rows], kind="stable")].tolist():
            if rooms[owners[row]] > 0:
                tokens = tokens_of(self._ids, windows[row])
                rooms[owners[row]] -= len(tokens)
                if rooms[owners[row]] >= 0:
                    chosen[row] = tokens
        if chosen:
            opinions = self._backend.encoder(list(chosen.values()))
            logits[list(chosen)] += self._shares * (opinions - logits[list(chosen)])

    def of(self, lines: Sequence[Words], logits: Floats) -> Floats:
        """The fast model's `logits` of these lines, with the encoder's share in them."""
        opinions = self._backend.encoder([tokens_of(self._ids, w)[: self._room] for w in lines])
        return logits + self._shares * (opinions - logits)

    def after(self, replies: Sequence[tuple[Turn, Words]]) -> Floats:
        """The encoder's logits of each reply, read after the line that it answers."""
        tokens = [tokens_of(self._ids, words, [turn])[: self._room] for turn, words in replies]
        return self._backend.encoder(tokens)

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
