import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch

from stream_app.inference.bundle import load_bundle, write_bundle
from stream_app.inference.proactive import scorer as proactive
from stream_app.inference.proactive import torch_backend as proactive_torch
from stream_app.inference.proactive.encoding import Layout
from stream_app.inference.scorers import load_scorer
from stream_app.training.experiments.proactive_propensity import in_other_matches
from stream_app.training.proactive.decision import calibrate
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.matches import Example, after_own_toxic, split
from stream_app.training.proactive.pretraining import passages
from tests.support import made_up_chat
from tests.support.made_up_chat import chat, conversation, run_command, table_of, write_log

TINY = [
    "max_tokens=32",
    "pretraining.epochs=1",
    "finetuning.epochs=8",
    "finetuning.batch_size=8",
    "finetuning.learning_rate=0.01",
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("proactive")
    made_up_chat.write_corpora(home / "data")
    write_log(home / "log.csv", chat())
    for family in ("bert", "roberta"):
        made_up_chat.write_encoder(home / family, family)
    fields = {"categories": [], "thresholds": {}, "scripts": [], "settings": {}, "training": {}}
    write_bundle(home / "start", {"tagger.npz": b"tags"}, name="start", family="none", **fields)
    return home


def train(home, recipe, work, *settings, encoder="bert", log=None):
    source = ["--log", log] if log else ["--data", home / "data"]
    overrides = [f"--set={each}" for each in (f"encoder={home / encoder}", *TINY, *settings)]
    return run_command(
        "train", recipe, "--work", work, "--model", home / "start", *source, *overrides
    )


@pytest.fixture(scope="module", params=["bert", "roberta"])
def model(request, home):
    """One family learns from the public corpora, the other from a studio's log."""
    family = request.param
    log = home / "log.csv" if family == "roberta" else None
    result = train(home, "proactive", home / f"{family}-run", encoder=family, log=log)
    assert result.exit_code == 0, result.output
    return home / f"{family}-run/model"


def toxicity(scorer, utterances):
    return [score.toxicity for score in scorer.score(utterances)]


def test_moderate_serves_the_bundle(model, home):
    arguments = ["moderate", home / "log.csv", "--start", "now", "--model", model]
    output = subprocess.check_output([sys.executable, "-m", "stream_app", *arguments])
    verdicts = [json.loads(line) for line in output.splitlines()]
    assert [verdict["toxic"] for verdict in verdicts] == [toxic for *_, toxic in chat()]


def test_the_bundle_keeps_the_tagger_and_names_its_scripts(model):
    bundle = load_bundle(model)
    assert bundle.file("tagger.npz").read_bytes() == b"tags"
    assert bundle.manifest.scripts == ["Latin", "Cyrillic"]


def test_scores_depend_on_neither_backend_nor_batch(model, monkeypatch):
    monkeypatch.setattr(proactive, "_RUN", 3)
    texts = ["", "you noob", "😀", "push mid now " * 40, "иду на мид", "what a", "nice one"]
    utterances = conversation(*((f"p{n % 2}", None, text) for n, text in enumerate(texts)))
    bundle = load_bundle(model)
    onnx = load_scorer(bundle)
    together = pytest.approx(toxicity(onnx, utterances), abs=1e-5)
    assert toxicity(load_scorer(bundle, "torch"), utterances) == together
    assert [toxicity(onnx, [utterance])[0] for utterance in utterances] == together
    assert onnx.score([]) == []
    monkeypatch.setattr(proactive_torch, "serving_dtype", lambda device: torch.float16)
    as_on_a_gpu = toxicity(load_scorer(bundle, "torch"), utterances)
    assert as_on_a_gpu == pytest.approx(toxicity(onnx, utterances), abs=0.02)


def test_the_middle_of_a_long_line_is_judged(model):
    padding = "good luck " * 200
    plain, hiding = (
        conversation(("ann", None, padding + middle + padding))[0]
        for middle in ("", "useless noob you noob " * 12)
    )
    low, high = toxicity(load_scorer(load_bundle(model)), [plain, hiding])
    assert low < 0.5 < high


def test_other_costs_move_the_threshold_and_train_nothing_again(home, tmp_path):
    again = partial(train, home, "proactive", tmp_path, "finetuning.epochs=1")
    assert "step" in again().stderr
    first = load_bundle(tmp_path / "model").manifest
    assert "step" not in again("costs.false_alarm=9").stderr
    second = load_bundle(tmp_path / "model").manifest
    assert (first.thresholds, second.thresholds) == ({"toxicity": 0.5}, {"toxicity": 0.9})
    assert first.files == second.files
    retrained = again("finetuning.toxic_weight=1").stderr
    assert "Fine-tuning: step" in retrained
    assert "separator: step" not in retrained


def test_unclipped_gradients_give_other_weights(home, tmp_path):
    def files(clip):
        settings = ("pretraining.epochs=0", "finetuning.epochs=1")
        train(home, "proactive", tmp_path, *settings, f"finetuning.clip_gradients={clip}")
        return load_bundle(tmp_path / "model").manifest.files

    assert files("true") != files("false")


def test_only_the_senders_own_toxic_line_comes_before_a_line():
    lines = conversation(*((player, None, "hi") for player in ("ann", "ann", "bob", "ann")))
    examples = list(map(Example, lines, [False, True, False, False]))
    assert after_own_toxic(examples) == [False, False, False, True]


def test_the_grid_is_seeded_and_resumes(home, tmp_path):
    grid = partial(train, home, "proactive-grid")
    settings = ("runs=2", "finetuning.epochs=0.3")
    first = grid(tmp_path / "first", *settings)
    rows = table_of((tmp_path / "first/grid.md").read_text())
    assert len(rows) == 13
    assert rows[-1]["model"] == "TF-IDF, no context"
    assert rows[-1]["AUC"] == "1.00 ± 0.00"
    assert re.fullmatch(r"[01]\.\d\d / [01]\.\d\d", rows[0]["chosen on the test lines"])
    resumed = grid(tmp_path / "first", *settings)
    assert "step" not in resumed.stderr
    assert resumed.stdout == first.stdout == grid(tmp_path / "second", *settings).stdout


def test_the_papers_figure_is_the_best_of_every_rate_and_epoch(home, tmp_path):
    cell = 'cells=[{pretrained=false, separator="sender", scope="own"}]'
    settings = (cell, "runs=2", "learning_rates=[1e-9, 0.01]", "finetuning.epochs=2")
    result = train(home, "proactive-paper", tmp_path, *settings)
    grid, epochs = map(table_of, result.stdout.split("\n\n"))
    assert [row["learning rate"] for row in epochs] == ["1e-09", "0.01"]
    pairs = [row[f"epoch {number}"].split(" / ") for row in epochs for number in (1, 2)]
    assert pairs[0] == pairs[1] != pairs[3]
    assert grid[0]["chosen on the test lines"] == " / ".join(map(max, zip(*pairs, strict=True)))


def test_propensity_finds_the_players_who_always_insult(model, home, tmp_path):
    for source in (["--data", home / "data"], ["--log", home / "log.csv"]):
        command = ["train", "proactive-propensity", "--work", tmp_path, "--model", model]
        rows = table_of(run_command(*command, *source).stdout)
        assert [row["AUC"] for row in rows] == ["1.00 ± 0.00", "too few", "too few"] * 2


def test_a_propensity_never_reads_the_match_at_hand():
    shares, others = in_other_matches(["a"] * 4, [1, 1, 2, 3], [True, True, False, True])
    assert shares.tolist() == [1 / 2, 1 / 2, 1, 2 / 3]
    assert others.tolist() == [2, 2, 3, 3]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("scope=team", "scope"),
        ("max_tokens=512", "at most 64 tokens"),
        ("finetuning.corpus=chess", "should be one of"),
        ("finetuning.corpus=dota_unlabelled", "0 matches have a toxic line"),
        ("folds=30", "20 matches have a toxic line"),
    ],
)
def test_a_mistake_is_refused_before_training(home, tmp_path, setting, cause):
    result = train(home, "proactive", tmp_path, setting)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert "step" not in result.stderr


def test_a_folder_that_is_no_encoder_is_refused(home, tmp_path):
    assert "cannot load" in train(home, "proactive", tmp_path, encoder="data").stderr


def test_a_log_with_a_bad_row_is_refused(home, tmp_path):
    log = write_log(tmp_path / "log.csv", [*chat(), (1, 1, "x" * 10_001, False)])
    assert "row 122" in train(home, "proactive", tmp_path, log=log).stderr


def test_every_match_is_tested_once_and_never_leaks():
    matches = [[Example(match, True), Example(match, False)] for match in range(12)]
    splits = [split(matches, 4, seed) for seed in range(4)]
    for parts in splits:
        assert sum(len({example.utterance for example in part}) for part in parts) == 12
    assert {example.utterance for parts in splits for example in parts.test} == set(range(12))


def test_pretraining_reads_every_line_of_a_match(home):
    encoder = Encoder(str(home / "roberta"), Layout(scope="everyone", max_tokens=32))
    match = conversation(*((f"p{n % 3}", None, f"line {n} ends") for n in range(40)))
    inputs = list(passages(match, encoder.context))
    text = " ".join(encoder.tokenizer.batch_decode(inputs))
    assert all(f"line {n} ends" in text for n in range(40))
    assert len(inputs) < 40


def test_calibration_undoes_class_weights_and_never_inverts():
    rng = np.random.default_rng(0)
    logits = rng.normal(-3, 1.5, 20_000)
    toxic = rng.random(20_000) < 1 / (1 + np.exp(-logits))
    fitted = calibrate(2 * logits + 6, toxic)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -3), abs=0.1)
    assert calibrate(-logits, toxic).slope > 0
