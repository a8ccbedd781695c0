"""Scores utterances: each line alone, then with its context."""

from collections.abc import Sequence

import numpy as np

from stream_app.domain.context import Utterance
from stream_app.domain.scores import Score
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend
from stream_app.inference.conversation.encoding import WordTables, senders
from stream_app.inference.conversation.layout import HEADS, Shape
from stream_app.inference.conversation.own_lines import completed, pieces_of, repeated_taunt
from stream_app.inference.conversation.reader import Reader, Reading, probabilities

_NO_LINE = bytes(4 * len(HEADS))


class ConversationScorer:
    """It keeps caches, so one thread uses it at a time."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        shape = Shape.model_validate(bundle.manifest.settings)
        tables = WordTables.of(bundle)
        self._context_lines = shape.context_lines
        self._vocabulary = tables.vocabulary
        self._backend = backend
        self._reader = Reader(shape, tables, backend)

    def score(self, utterances: Sequence[Utterance]) -> list[Score]:
        reader, by_text, by_words = self._reader, self._reader.by_text, self._reader.by_words
        reader.make_room()
        texts = [line.text for utterance in utterances for line in utterance.context]
        reader.read_texts([*texts, *(utterance.event.text for utterance in utterances)])
        readings = [by_text[utterance.event.text] for utterance in utterances]
        runs = [pieces_of(each, by_text, self._vocabulary) for each in utterances]
        reader.read_words([words for run in runs if run for words in run])

        scores = []
        toxicities = self._toxicities(utterances, readings)
        for utterance, reading, run, toxicity in zip(
            utterances, readings, runs, toxicities, strict=True
        ):
            alone = reading.score
            categories = alone.categories
            raised = completed(by_words[run.before], by_words[run.whole]) if run else {}
            if taunt := repeated_taunt(utterance, by_text):
                raised["taunt"] = taunt
            if raised := raised and {k: each for k, each in raised.items() if each > categories[k]}:
                categories = {**categories, **raised}
                toxicity = max(toxicity, *raised.values())
            scores.append(Score(toxicity, categories, alone))
        return scores

    def _toxicities(self, utterances: Sequence[Utterance], readings: list[Reading]) -> list[float]:
        if not any(utterance.context for utterance in utterances):
            return [reading.score.toxicity for reading in readings]
        count, by_text = self._context_lines, self._reader.by_text
        earlier, tokens = [], []
        for utterance in utterances:
            lines = utterance.context[: -count - 1 : -1]
            earlier += [by_text[line.text].logits for line in lines]
            earlier.append(_NO_LINE * (count - len(lines)))
            tokens.append(bytes(senders(utterance, count)).ljust(count, b"\0"))
        own = b"".join([reading.logits for reading in readings])
        logits = self._backend.context(
            np.frombuffer(own, np.float32).reshape(-1, len(HEADS)),
            np.frombuffer(b"".join(earlier), np.float32).reshape(-1, count, len(HEADS)),
            np.frombuffer(b"".join(tokens), np.uint8).reshape(-1, count).astype(np.int64),
        )
        toxicities: list[float] = probabilities(logits).tolist()
        return toxicities
