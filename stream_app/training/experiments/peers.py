"""The models that ours is measured beside. Their scores are kept in the work folder."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from transformers import AutoModelForSequenceClassification

from stream_app.training.conversation.pretrained import outputs
from stream_app.training.corpora import ChatLine
from stream_app.training.loop import fingerprint
from stream_app.training.recipes import Run

Scores = NDArray[Any]


def tfidf_model() -> Any:
    """Logistic regression on characters (1 to 5) and words (1 and 2), not yet fitted."""
    features = make_union(
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=2, sublinear_tf=True),
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    )
    return make_pipeline(features, LogisticRegression(C=4, solver="liblinear", random_state=0))


def tfidf(taught: Sequence[ChatLine], texts: list[str], run: Run) -> Scores:
    known, toxic = [line.event.text for line in taught], [bool(line.toxic) for line in taught]

    def compute() -> Scores:
        run.say("fitting TF-IDF")
        return np.asarray(tfidf_model().fit(known, toxic).predict_proba(texts)[:, 1])

    return _kept(run, compute, "tfidf", known, toxic, texts)


def classifier(name: str, texts: list[str], run: Run) -> Scores:
    """The first label of a Hugging Face classifier, which for Detoxify's models is `toxic`."""
    unique = sorted(set(texts))

    def compute() -> Scores:
        model_class = AutoModelForSequenceClassification
        logits = outputs(name, model_class, unique, lambda output, _: output.logits[:, 0], run)
        return logits.double().sigmoid().numpy()

    by_text = dict(zip(unique, _kept(run, compute, name, unique), strict=True))
    return np.array([by_text[text] for text in texts])


def _kept(run: Run, compute: Callable[[], Scores], *inputs: object) -> Scores:
    path = run.work / f"peer-{fingerprint(*inputs)}.npy"
    if not path.exists():
        np.save(path, compute())
    return np.asarray(np.load(path))
