import numpy as np
import pytest

from stream_app.chatlogs.labelled import Example
from stream_app.evaluation.metrics import Curve, Sample
from stream_app.evaluation.report import build_report
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.policies import load_policy
from stream_app.text.coverage import Coverage
from stream_app.text.glossary import Glossary
from tests.support.judging import PhraseScorer, conversation


def test_ranking_measures_equal_scikit_learns_with_ties_and_weights():
    metrics = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(1)
    toxic = random.random(500) < 0.2
    scores = (random.random(500) + 0.3 * toxic).round(1)
    weights = random.integers(0, 3, 500).astype(float)
    curve = Curve(scores, toxic)
    auc = metrics.roc_auc_score(toxic, scores, sample_weight=weights)
    precision = metrics.average_precision_score(toxic, scores, sample_weight=weights)
    assert (curve.auc(weights), curve.average_precision(weights)) == pytest.approx((auc, precision))


def test_intervals_resample_matches_and_not_lines():
    hits = np.arange(1000) < 500

    def interval(matches):
        sample = Sample(matches)
        share = sample.estimate({"share": sample.share(hits, np.ones_like(hits))})["share"]
        return share["low"], share["high"]

    assert interval(np.arange(1000)) == pytest.approx((0.469, 0.531), abs=0.005)
    assert interval(np.arange(1000) // 100) == pytest.approx((0.2, 0.8))
    assert interval(np.arange(1000) // 500) == (None, None)


def report_of(rows, precision, filtered=None):
    scorer = PhraseScorer(
        {
            "moron": {"insult": 0.9},
            "bad": {"insult": 0.6},
            "hm": {"insult": 0.3},
            "die": {"threat": 1},
        }
    )
    examples = [
        Example(
            number,
            "match",
            conversation(text),
            toxic,
            categories,
            dependent,
            filtered and text in filtered,
        )
        for number, (text, toxic, categories, dependent) in enumerate(rows)
    ]
    judge = Moderator(scorer, load_policy(), Coverage(["Latin"]), Glossary({}), "m")
    verdicts = judge.judge([example.utterance for example in examples], 0)
    return build_report(examples, verdicts, precision=precision, errors=5, bad_rows=0)


def values(measures):
    return {name: estimate["value"] for name, estimate in measures.items()}


def test_a_report_worked_by_hand():
    rows = [
        ("die", True, ("threat",), False),
        ("moron", True, ("insult",), False),
        ("bad", False, (), None),
        ("hm", True, ("insult",), True),
        ("hi", False, (), None),
        ("go", False, (), None),
    ]
    report = report_of(rows, 0.7)
    assert values(report["measures"]) == pytest.approx(
        {
            "auc": 8 / 9,
            "average_precision": (1 + 1 + 3 / 4) / 3,
            **dict.fromkeys(["precision", "recall", "f1"], 2 / 3),
            **dict.fromkeys(["clean_flagged", "clean_blocked"], 1 / 3),
        }
    )
    assert report["wanted"]["threshold"] == 0.3
    assert report_of(rows, 0.9)["wanted"]["threshold"] == 0.9
    insult = values(report["categories"]["insult"]["measures"])
    assert (insult["recall"], insult["auc"], insult["rule_precision"]) == (0.5, 5 / 6, 0.5)
    assert values(report["context"]["context_dependent"]["measures"])["recall"] == 0
    assert [each["text"] for each in report["false_alarms"] + report["misses"]] == ["bad", "hm"]
    assert report["calibration_error"] == pytest.approx((0.1 + 0.6 + 0.7) / 6)


def test_what_the_lines_do_not_define_is_null():
    report = report_of([("hi", True, (), None), ("hm", False, (), None)], 0.9)
    assert report["measures"]["precision"]["value"] is None
    assert report["wanted"]["threshold"] is None


def test_each_category_gets_a_threshold_of_its_own():
    rows = [("moron", True, (), None)] * 12 + [("bad", False, (), None)] * 5
    rows += [("die", True, (), None)] * 3
    wanted = report_of(rows, 0.9)["wanted_by_category"]
    assert wanted["insult"]["threshold"] == 0.9
    assert values(wanted["insult"]["measures"])["recall"] == 12 / 15
    assert wanted["threat"]["threshold"] is None, "three lines are too few"


def test_the_present_filter_is_measured_on_the_same_lines():
    rows = [(text, text != "hi", (), None) for text in ("moron", "die", "hm", "hi")]
    assert report_of(rows, 0.9)["present_filter"] is None
    both = report_of(rows, 0.9, {"moron", "hi"})["present_filter"]
    assert values(both["theirs"]) == {"precision": 1 / 2, "recall": 1 / 3, "clean_flagged": 1}
    assert values(both["ours"]) == {"precision": 1, "recall": 2 / 3, "clean_flagged": 0}
