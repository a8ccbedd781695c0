"""Scores utterances: each line alone, then with its context."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from stream_app.contract.events import Event
from stream_app.contract.scores import SAFETY, Preview, Score
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.bundle import Bundle
from stream_app.inference.conversation.backend import Backend
from stream_app.inference.conversation.encoding import (
    NOBODY,
    Words,
    recent,
    senders,
    words_of,
)
from stream_app.inference.conversation.layout import HEADS, Shape
from stream_app.inference.conversation.own_lines import (
    Pieces,
    grooming,
    in_pieces,
    may_matter,
    own_lines,
    pieces_of,
    repeated_taunt,
)
from stream_app.inference.conversation.reader import Reader, Reading, probabilities
from stream_app.inference.conversation.replies import cruel_replies
from stream_app.inference.conversation.second_opinion import Question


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
        by_text = self._reader.texts([event.text for event in events])
        readings = [by_text[event.text] for event in events]
        if not earlier:
            return [_in_context(each.score.toxicity, each.score) for each in readings]

        toxicities, openings = self._in_contexts(readings, earlier, map(senders, events, contexts))
        scores = [
            _in_context(toxicity, reading.score)
            for toxicity, reading in zip(toxicities, readings, strict=True)
        ]
        own = {at: lines for at, lines in enumerate(map(own_lines, utterances, readings)) if lines}
        by_text |= self._reader.texts([line.text for lines in own.values() for line in lines])
        opinion = self._reader.second_opinion
        replies = cruel_replies(utterances, readings, openings, opinion) if opinion else ()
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

    def preview(self) -> Preview:
        return _Preview(self._reader, self._context_lines)

    def words(self, words: Sequence[str]) -> list[Score]:
        lines = list(map(words_of, words))
        glances = self._reader.glances(lines)
        return [glances[line].score for line in lines]

    def unfit(self, names: Sequence[str]) -> list[float] | None:
        return self._reader.unfit(names)

    def _changes(
        self, events: list[Event], own: dict[int, Sequence[Line]], by_text: Mapping[str, Reading]
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """The categories that senders' own earlier lines change, by the index of the event."""
        runs = {}
        for index, lines in own.items():
            event = events[index]
            if run := pieces_of(event, lines, by_text, self._reader.fast.tables.vocabulary):
                runs[index] = run
            taunt = repeated_taunt(event, lines, by_text)
            if taunt and taunt > by_text[event.text].score.categories["taunt"]:
                yield index, {"taunt": taunt}
            if signs := grooming(event, lines, by_text):
                yield index, {"grooming": signs}
        judged = {index: by_text[events[index].text] for index in runs}
        # Most runs change nothing, and a glance shows that without the encoder.
        runs = {index: runs[index] for index, _ in _of_runs(runs, judged, self._reader.glances)}
        yield from _of_runs(runs, judged, self._reader.lines)

    def _in_contexts(
        self, readings: list[Reading], earlier: list[str], sender_tokens: Iterable[list[int]]
    ) -> tuple[list[float], NDArray[np.float64]]:
        """Each line's toxicity, and whether the line before it is an opening."""
        tokens = list(map(bytes, sender_tokens))
        present = np.arange(self._context_lines) < np.array(list(map(len, tokens)))[:, None]
        padded_tokens = np.full(present.shape, NOBODY, np.int64)
        padded_tokens[present] = np.frombuffer(b"".join(tokens), np.uint8)
        padded = np.zeros((*present.shape, len(HEADS)), np.float32)
        openings = np.zeros(present.shape)
        padded[present], openings[present] = self._reader.earlier(earlier)
        logits = np.frombuffer(b"".join([each.logits for each in readings]), np.float32)
        toxicities = self._backend.context(logits.reshape(-1, len(HEADS)), padded, padded_tokens)
        return probabilities(toxicities).tolist(), openings[:, 0]


class _Preview:
    """Of the texts themselves. The rare runs of pieces, and replies, are left to `score`."""

    def __init__(self, reader: Reader, context_lines: int) -> None:
        self._reader, self._context_lines = reader, context_lines
        self._questions: set[Question] = set()

    def doubts(self, utterances: Sequence[Utterance]) -> list[bool]:
        reader, questions = self._reader, self._questions
        read = reader.texts([event.text for event, _ in utterances], questions)
        contexts = [recent(utterance, self._context_lines) for utterance in utterances]
        ready = iter(reader.are_ready([line.text for each in contexts for line in each], questions))
        return [
            sum(islice(ready, len(lines))) < len(lines) or event.text not in read
            for (event, _), lines in zip(utterances, contexts, strict=True)
        ]

    def settle(self) -> None:
        if opinion := self._reader.second_opinion:
            opinion.ask_ahead(self._questions)


def _of_runs(
    runs: Mapping[int, Pieces],
    judged: Mapping[int, Reading],
    read: Callable[[Iterable[Words]], Mapping[Words, Reading]],
) -> Iterator[tuple[int, dict[str, float]]]:
    """What each run changes. Its start is read only if the whole may matter."""
    readings = read(run.whole for run in runs.values())
    wholes = {at: readings[run.whole] for at, run in runs.items()}
    wholes = {at: whole for at, whole in wholes.items() if may_matter(judged[at], whole)}
    readings = read(runs[at].before for at in wholes)
    for at, whole in wholes.items():
        if changed := in_pieces(judged[at], readings[runs[at].before], whole):
            yield at, changed


def _in_context(toxicity: float, alone: Score) -> Score:
    return Score(toxicity, alone.categories, alone, alone.language)
