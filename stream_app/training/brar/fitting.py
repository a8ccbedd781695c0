"""Training one tagger."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from stream_app.inference.brar.tagger import TAGGER_VERSION
from stream_app.inference.brar.words import TAGS
from stream_app.training.brar.network import Network
from stream_app.training.brar.settings import Method, Parts
from stream_app.training.brar.vocabulary import Sentence, Vocabulary, frequencies
from stream_app.training.loop import Loop, fingerprint, warm_cosine
from stream_app.training.recipes import Run


def fit(
    title: str,
    sentences: Sequence[Sentence],
    lexicon: Sentence,
    parts: Parts,
    settings: Method,
    seed: int,
    run: Run,
) -> dict[str, NDArray[Any]]:
    """The weights of an `inference.tagger.Tagger`."""
    vocabulary = Vocabulary(sentences, lexicon)
    tables = vocabulary.tables(settings, seed, trained=parts.fasttext)
    rows = [vocabulary.rows[word] for sentence in sentences for word, _ in sentence]
    tags = [TAGS.index(tag) for sentence in sentences for _, tag in sentence]
    counts = vocabulary.counts[rows]
    if parts.learned_forcing:
        counts[np.arange(len(tags)), tags] -= 1
    lengths = [len(sentence) for sentence in sentences]
    columns = [
        torch.tensor(column, device=run.device).split(lengths)
        for column in (rows, frequencies(counts), tags, [True] * len(tags))
    ]
    vectors = torch.tensor(tables["vectors"], dtype=torch.float32, device=run.device)
    torch.manual_seed(seed)
    network = Network(settings.dimensions, settings.units, parts, settings.forcing_weight)
    network.to(run.device)
    if settings.tuned_vectors:
        network.register_parameter("vectors", vectors := torch.nn.Parameter(vectors))

    def loss(batch: list[int]) -> torch.Tensor:
        words, shares, true, mask = (
            pad_sequence([column[index] for index in batch], batch_first=True) for column in columns
        )
        return network.loss(network(vectors[words], shares, mask), true, mask)

    adam = settings.optimizer == "adam"
    optimizer = (torch.optim.Adam if adam else torch.optim.SGD)(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
    )
    name = fingerprint(sentences, lexicon, parts, settings, seed)
    Loop(
        title,
        network,
        optimizer,
        loss,
        run.work / f"tagger-{name}.safetensors",
        run.say,
        # The paper's SGD keeps one rate.
        schedule=warm_cosine if adam else lambda done: 1,
    ).run(lengths, epochs=settings.epochs, batch_size=settings.batch_size, seed=seed)
    tables["vectors"] = vectors.numpy(force=True).astype(np.float16)
    return {"version": np.array(TAGGER_VERSION), **tables, **network.export()}
