"""What the tagger knows of each word: its FastText vector and how often it had each tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gensim.models import FastText
from numpy.typing import NDArray

from stream_app.inference.brar.words import NGRAM_SIZES, TAGS, Array, word_key
from stream_app.training.brar.settings import Method

# Words, each with its tag.
Sentence = Sequence[tuple[str, str]]


class Vocabulary:
    def __init__(self, sentences: Sequence[Sentence], lexicon: Sentence) -> None:
        self._sentences = [[word for word, _ in sentence] for sentence in sentences]
        pairs = [pair for sentence in (*sentences, lexicon) for pair in sentence]
        self.rows = {word: row for row, word in enumerate(sorted({word for word, _ in pairs}))}
        self.counts: Array = np.zeros((len(self.rows), len(TAGS)), np.float32)
        for word, tag in pairs:
            self.counts[self.rows[word], TAGS.index(tag)] += 1

    def tables(self, settings: Method, seed: int, *, trained: bool) -> dict[str, NDArray[Any]]:
        """The tagger's look-up tables, in half precision. Untrained, the vectors are random."""
        model = FastText(
            vector_size=settings.dimensions,
            bucket=settings.buckets,
            min_n=NGRAM_SIZES[0],
            max_n=NGRAM_SIZES[-1],
            min_count=1,
            sg=1,
            seed=seed,
            workers=1,  # Several would make the result vary from run to run.
        )
        model.build_vocab(self._sentences)
        if trained:
            model.train(self._sentences, total_examples=model.corpus_count, epochs=10)
        vectors = model.wv[list(self.rows)]
        # Vectors of short lines share one large direction, which would saturate the LSTM.
        centre, scale = vectors.mean(0), vectors.std(0) + 1e-9
        return {
            "words": np.array([word_key(word) for word in self.rows], np.uint64),
            "vectors": ((vectors - centre) / scale).astype(np.float16),
            "ngrams": ((model.wv.vectors_ngrams - centre) / scale).astype(np.float16),
            "frequencies": frequencies(self.counts).astype(np.float16),
        }


def frequencies(counts: Array) -> Array:
    """Each row as shares of its total. A row of zeros stays so."""
    shares: Array = counts / counts.sum(1, keepdims=True).clip(min=1)
    return shares
