"""Scores utterances: each line alone, then with its context."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from stream_app.contract.events import Event
from stream_app.contract.scores import SAFETY, Score
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend
from stream_app.inference.conversation.encoding import (
    NOBODY,
    Floats,
    recent,
    senders,
    words_of,
)
from stream_app.inference.conversation.layout import HEADS, Shape
from stream_app.inference.conversation.own_lines import (
    grooming,
    in_pieces,
    may_matter,
    pieces_of,
    repeated_taunt,
)
from stream_app.inference.conversation.reader import Reader, Reading, probabilities
from stream_app.inference.conversation.replies import cruel_replies


class ConversationScorer:
    """It keeps caches, so one thread uses it at a time."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        shape = Shape.model_validate(bundle.manifest.settings)
        self._context_lines = shape.context_lines
        self._backend = backend
        self._reader = Reader(bundle, shape, backend)

    def score(self, utterances: Sequence[Utterance]) -> list[Score]:
        events = [utterance.event for utterance in utterances]
        contexts = [recent(utterance, self._context_lines) for utterance in utterances]
        earlier = [line.text for lines in contexts for line in lines]
        own = {
            index: lines
            for index, (event, context) in enumerate(utterances)
            if (lines := [line for line in context[::-1] if line.player_id == event.player_id])
        }
        own_texts = (line.text for lines in own.values() for line in lines)
        by_text = self._reader.texts([*earlier, *own_texts, *(event.text for event in events)])
        readings = [by_text[event.text] for event in events]
        if not earlier:
            return [_in_context(each.score.toxicity, each.score) for each in readings]

        tokens = list(map(senders, events, contexts))
        toxicities = self._toxicities(readings, [by_text[text].logits for text in earlier], tokens)
        scores = [
            _in_context(toxicity, reading.score)
            for toxicity, reading in zip(toxicities, readings, strict=True)
        ]
        opinion = self._reader.second_opinion
        replies = cruel_replies(utterances, by_text, opinion) if opinion else ()
        for index, changed in chain(self._changes(events, own, by_text), replies):
            score = scores[index]
            toxicity, categories = score.toxicity, score.categories
            for name, each in changed.items():
                if name in SAFETY:
                    continue
                if each > categories[name]:
                    toxicity = max(toxicity, each)
                elif each < categories[name]:
                    # An excused word falls below any threshold, and still outranks clean lines.
                    toxicity = round(toxicity / 2, 5)
            scores[index] = Score(toxicity, {**categories, **changed}, score.alone, score.language)
        return scores

    def words(self, words: Sequence[str]) -> list[Score]:
        lines = list(map(words_of, words))
        glances = self._reader.glances(lines)
        return [glances[line].score for line in lines]

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        return self._reader.unfit(names)

    def _changes(
        self, events: list[Event], own: dict[int, list[Line]], by_text: Mapping[str, Reading]
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """The categories that senders' own earlier lines change, by the index of the event."""
        runs = {}
        for index, lines in own.items():
            event = events[index]
            if run := pieces_of(event, lines, by_text, self._reader.tables.vocabulary):
                runs[index] = run
            taunt = repeated_taunt(event, lines, by_text)
            if taunt and taunt > by_text[event.text].score.categories["taunt"]:
                yield index, {"taunt": taunt}
            if signs := grooming(event, lines, by_text):
                yield index, {"grooming": signs}
        # Most runs change nothing, and a glance shows that without the encoder.
        glances = self._reader.glances(run.whole for run in runs.values())
        runs = {
            index: run
            for index, run in runs.items()
            if may_matter(by_text[events[index].text], glances[run.whole])
        }
        glances = self._reader.glances(chain.from_iterable(runs.values()))
        runs = {
            index: run
            for index, run in runs.items()
            if in_pieces(by_text[events[index].text], glances[run.before], glances[run.whole])
        }
        by_words = self._reader.lines(chain.from_iterable(runs.values()))
        for index, (before, whole) in runs.items():
            if changed := in_pieces(by_text[events[index].text], by_words[before], by_words[whole]):
                yield index, changed

    def _toxicities(
        self, readings: list[Reading], earlier: list[bytes], tokens: list[list[int]]
    ) -> list[float]:
        present = np.arange(self._context_lines) < np.array(list(map(len, tokens)))[:, None]
        padded_tokens = np.full(present.shape, NOBODY, np.int64)
        padded_tokens[present] = np.frombuffer(b"".join(map(bytes, tokens)), np.uint8)
        padded = np.zeros((*present.shape, len(HEADS)), np.float32)
        padded[present] = _matrix(earlier)
        logits = _matrix([reading.logits for reading in readings])
        toxicities: list[float] = probabilities(
            self._backend.context(logits, padded, padded_tokens)
        ).tolist()
        return toxicities


def _in_context(toxicity: float, alone: Score) -> Score:
    return Score(toxicity, alone.categories, alone, alone.language)


def _matrix(logits: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(logits), np.float32).reshape(-1, len(HEADS))
