"""From a model's margins to probabilities and decisions, and the paper's metrics of them."""

from collections.abc import Sequence

from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from stream_app.inference.proactive.scorer import Calibration, Floats

METRICS = ("balanced accuracy", "AUC", "precision", "recall", "F1")


def calibrate(margins: Floats, toxic: Sequence[bool]) -> Calibration:
    """Platt scaling, on lines that the model was not trained on."""
    centre, scale = float(margins.mean()), float(margins.std()) or 1
    fitted = LogisticRegression().fit((margins[:, None] - centre) / scale, toxic)
    # A model that ranks these lines backwards has learned nothing; it must not be inverted.
    slope = max(float(fitted.coef_[0, 0]), 1e-3) / scale
    return Calibration(slope=slope, intercept=float(fitted.intercept_[0]) - slope * centre)


def measure(probabilities: Floats, toxic: Sequence[bool], threshold: float) -> dict[str, float]:
    flagged = probabilities >= threshold
    values = (
        metrics.balanced_accuracy_score(toxic, flagged),
        metrics.roc_auc_score(toxic, probabilities),
        metrics.precision_score(toxic, flagged, zero_division=0),
        metrics.recall_score(toxic, flagged),
        metrics.f1_score(toxic, flagged),
    )
    return dict(zip(METRICS, map(float, values), strict=True))
