"""The BRAR tagger (Jia et al. 2023), in numpy."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from stream_app.contract.errors import UserError
from stream_app.contract.verdicts import Tag, TagName
from stream_app.inference.brar.words import TAGS, Array, ngram_rows, tagged_words, word_key
from stream_app.inference.bundle import Bundle

TAGGER_FILE = "tagger.npz"
TAGGER_VERSION = 1

_CACHED_LINES = 20_000
# Longer lines seldom recur.
_CACHED_LENGTH = 40
# Of a longer word only the start is embedded, which also bounds the cache of words.
_WORD_LENGTH = 64

_Span = tuple[int, int, str]
_Indices = NDArray[np.intp]


class _Lines:
    """Lines laid end to end, longest first, so that a step over all of them needs no padding."""

    def __init__(self, lengths: list[int]) -> None:
        self.lengths = np.array(lengths)
        self.last = self.lengths.cumsum() - 1
        self.first = self.last + 1 - self.lengths
        # For each position, how many lines reach it.
        self.reach: list[int] = np.searchsorted(-self.lengths, -np.arange(lengths[0])).tolist()


class Tagger:
    """A part that training switched off has no weights."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = weights
        self._rows = {key: row for row, key in enumerate(weights["words"].tolist())}
        self._features = lru_cache(maxsize=16_384)(self._word_features)
        self._cache: dict[str, list[_Span]] = {}

    def tag(self, texts: Sequence[str]) -> list[list[Tag]]:
        known = {text: self._cache.get(text) for text in texts}
        fresh = self._spans([text for text, spans in known.items() if spans is None])
        if len(self._cache) > _CACHED_LINES:
            self._cache.clear()
        self._cache.update(item for item in fresh.items() if len(item[0]) <= _CACHED_LENGTH)
        known.update(fresh)
        return [
            [Tag(start, end, cast(TagName, tag)) for start, end, tag in known[text] or ()]
            for text in texts
        ]

    def _spans(self, texts: list[str]) -> dict[str, list[_Span]]:
        spans: dict[str, list[_Span]] = {text: [] for text in texts}
        lines = [(text, words) for text in texts if (words := tagged_words(text))]
        if lines:
            lines.sort(key=lambda line: -len(line[1]))
            placed = [(text, word) for text, words in lines for word in words]
            features = np.array([self._features(word.text[:_WORD_LENGTH]) for _, word in placed])
            tags = self._decode(features, _Lines([len(words) for _, words in lines]))
            for (text, word), tag in zip(placed, tags.tolist(), strict=True):
                if tag:
                    spans[text].append((word.start, word.end, TAGS[tag]))
        return spans

    def _word_features(self, word: str) -> Array:
        """Its embedding, then its tag frequencies. An unseen word has only its n-grams."""
        weights = self._weights
        if (row := self._rows.get(word_key(word))) is not None:
            parts = weights["vectors"][row], weights["frequencies"][row]
        else:
            ngrams = weights["ngrams"][list(ngram_rows(word, len(weights["ngrams"])))]
            parts = ngrams.mean(0, np.float32), np.zeros(len(TAGS))
        return np.concatenate(parts, dtype=np.float32)

    def _decode(self, features: Array, lines: _Lines) -> _Indices:
        weights = self._weights
        states, frequencies = features[:, : -len(TAGS)], features[:, -len(TAGS) :]
        if "lstm_input" in weights:
            states = self._bilstm(states, lines)
        if "attention" in weights:
            states = states + weights["alpha"] * self._summaries(states, lines)
        emissions = states @ weights["output"] + weights["output_bias"]
        emissions += weights["forcing"] * frequencies
        if "transitions" in weights:
            return self._viterbi(emissions, lines)
        tags: _Indices = emissions.argmax(1)
        return tags

    def _bilstm(self, vectors: Array, lines: _Lines) -> Array:
        """Both directions at once, along the first axis. Gates are in torch's order."""
        recurrent = self._weights["lstm_recurrent"]
        units = recurrent.shape[1]
        inputs = vectors @ self._weights["lstm_input"] + self._weights["lstm_bias"][:, None]
        states = np.empty((2, len(vectors), units), np.float32)
        hidden: NDArray[np.floating[Any]] = np.zeros((2, len(lines.lengths), units), np.float32)
        cell = hidden
        direction, stride = np.array([[0], [1]]), np.array([[1], [-1]])
        places = np.stack([lines.first, lines.last])
        for count in lines.reach:
            places = places[:, :count]
            gates = inputs[direction, places] + hidden[:, :count] @ recurrent
            opened = np.tanh(gates / 2) / 2 + 0.5
            candidate = np.tanh(gates[..., 2 * units : 3 * units])
            cell = (
                opened[..., units : 2 * units] * cell[:, :count] + opened[..., :units] * candidate
            )
            states[direction, places] = hidden = opened[..., 3 * units :] * np.tanh(cell)
            places = places + stride
        return np.concatenate(list(states), axis=1)

    def _summaries(self, states: Array, lines: _Lines) -> Array:
        """For each word, its line's states, weighted by their likeness to the last one."""
        queries = (states[lines.last] @ self._weights["attention"]).repeat(lines.lengths, 0)
        scores = (queries * states).sum(1, keepdims=True)
        shares = np.exp(scores - np.maximum.reduceat(scores, lines.first).repeat(lines.lengths, 0))
        means = np.add.reduceat(shares * states, lines.first) / np.add.reduceat(shares, lines.first)
        return np.asarray(means, np.float32).repeat(lines.lengths, 0)

    def _viterbi(self, emissions: Array, lines: _Lines) -> _Indices:
        transitions = self._weights["transitions"]
        best = emissions[lines.first]
        previous = np.empty(emissions.shape, np.intp)
        later = list(enumerate(lines.reach))[1:]
        for position, count in later:
            places = lines.first[:count] + position
            paths = best[:count, :, None] + transitions
            previous[places] = paths.argmax(1)
            best[:count] = paths.max(1) + emissions[places]
        tags = np.empty(len(emissions), np.intp)
        tags[lines.last] = best.argmax(1)
        for position, count in reversed(later):
            places = lines.first[:count] + position
            tags[places - 1] = previous[places, tags[places]]
        return tags


def load_tagger(bundle: Bundle) -> Tagger:
    if TAGGER_FILE not in bundle.manifest.files:
        raise UserError(
            f"The model in {bundle.path} has no tagger. `matchwarden train brar` adds one."
        )
    with np.load(bundle.file(TAGGER_FILE)) as file:
        weights = dict(file)
    if weights["version"] > TAGGER_VERSION:
        raise UserError(f"The tagger in {bundle.path} is of a later release. Upgrade Matchwarden.")
    return Tagger(weights)
