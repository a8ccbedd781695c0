import itertools
import random

import numpy as np
import pytest
import torch
from gensim.models.fasttext import ft_ngram_hashes

from stream_app.contract.errors import UserError
from stream_app.contract.verdicts import Tag
from stream_app.inference.brar.tagger import Tagger, load_tagger
from stream_app.inference.brar.words import TAGS, ngram_rows, word_key
from stream_app.inference.bundle import load_bundle, write_bundle
from stream_app.training.brar.lines import TaggedLine, f1_scores, without_o
from stream_app.training.brar.network import Network
from stream_app.training.brar.settings import Parts
from tests.support import made_up_chat
from tests.support.made_up_chat import chat, run_command, table_of, write_csv, write_log


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("brar")
    made_up_chat.write_corpora(home / "data")
    fields = {"categories": [], "thresholds": {}, "scripts": [], "settings": {}, "training": {}}
    write_bundle(home / "start", {"model.onnx": b"kept"}, name="start", family="none", **fields)
    return home


def train(home, recipe, work, *options):
    return run_command("train", recipe, "--work", work, "--model", home / "start", *options)


@pytest.mark.parametrize(("recipe", "epochs"), [("brar", 20), ("brar-paper", 2)])
def test_a_recipe_adds_a_tagger_to_a_bundle(home, tmp_path, recipe, epochs):
    result = train(home, recipe, tmp_path, "--data", home / "data", f"--set=epochs={epochs}")
    assert table_of(result.stdout)[0]["micro"] == "1.000"
    bundle = load_bundle(tmp_path / "model")
    assert bundle.file("model.onnx").read_bytes() == b"kept"
    assert load_tagger(bundle).tag(["what a noob"]) == [[Tag(7, 11, "T")]]


def test_training_on_a_studios_log_is_seeded_and_stores_no_word(home, tmp_path):
    log = write_log(tmp_path / "log.csv", chat())
    files = []
    for work in (tmp_path / "one", tmp_path / "two"):
        result = train(home, "brar", work, "--log", log, "--set=epochs=20")
        assert table_of(result.stdout)[0]["micro"] == "1.000"
        files.append((work / "model/tagger.npz").read_bytes())
    assert files[0] == files[1]
    assert b"useless" not in files[0]


def test_a_lexicon_file_enters_the_tag_frequencies(home, tmp_path):
    lexicon = write_csv(tmp_path / "heroes.csv", "C", [["Tracer"]])
    train(home, "brar", tmp_path, "--data", home / "data", f"--set=lexicon={lexicon}")
    weights = np.load(tmp_path / "model/tagger.npz")
    row = weights["words"].tolist().index(word_key("tracer"))
    assert weights["frequencies"][row].tolist() == [tag == "C" for tag in TAGS]


def test_the_papers_measure_sees_wrong_tags_and_neither_misses_nor_false_alarms():
    line = TaggedLine("noob go mid pls", [("noob", "T"), ("mid", "S"), ("pls", "S")])
    kept, tags = without_o(line, [Tag(0, 4, "T"), Tag(5, 7, "T"), Tag(8, 11, "D")])
    assert f1_scores([kept], [tags]) == {"T": 1, "S": 0, "micro": 0.5}


def test_the_ablation_has_a_row_for_each_part_and_for_the_table(home, tmp_path):
    result = train(home, "brar-ablation", tmp_path, "--data", home / "data", "--set=runs=1")
    rows = {row["model"]: row for row in table_of(result.stdout)}
    assert rows["word-to-tag table"]["micro"] == "1.000"
    assert {f"BRAR less {part}" for part in Parts.model_fields} < set(rows)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [("", "needs a `tags` column"), ("noob", "row 2: tags"), ("scrub/T", "row 2: tags")],
)
def test_a_log_without_usable_tags_is_refused(home, tmp_path, tags, cause):
    log = write_csv(tmp_path / "log.csv", "match_id player_id text tags", [(1, 1, "noob", tags)])
    assert cause in train(home, "brar", tmp_path, "--log", log).stderr


def test_a_bundle_without_a_tagger_says_how_to_add_one(home):
    with pytest.raises(UserError, match="train brar"):
        load_tagger(load_bundle(home / "start"))


@pytest.mark.parametrize("off", [None, "bilstm", "attention", "forcing", "crf"])
def test_numpy_finds_the_path_that_torch_gives_the_least_loss(off):
    torch.manual_seed(0)
    network = Network(4, 3, Parts(**{off: False} if off else {}))
    for parameter in network.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter)
    words = ["one", "two", "three", "four", "five"]
    vectors, frequencies = torch.randn(5, 4), torch.rand(5, len(TAGS))
    tables = {"vectors": vectors.numpy(), "frequencies": frequencies.numpy()}
    keys = np.array([word_key(word) for word in words], np.uint64)
    rng = random.Random(0)
    lines = [rng.choices(range(5), k=length) for length in (2, 4, 1, 3, 4, 3, 2, 4)]
    texts = [" ".join(words[row] for row in line) for line in lines]
    found = Tagger({"words": keys, **tables, **network.export()}).tag(texts)

    for line, text, tags in zip(lines, texts, found, strict=True):
        mask = torch.ones(1, len(line), dtype=torch.bool)
        emissions = network(vectors[line][None], frequencies[line][None], mask).detach()
        paths = torch.tensor(list(itertools.product(range(len(TAGS)), repeat=len(line))))
        scores = emissions[0, range(len(line)), paths].sum(1)
        scores += network.transitions.detach()[paths[:, :-1], paths[:, 1:]].sum(1)
        best = paths[scores.argmax()]
        expected = [(words[row], TAGS[tag]) for row, tag in zip(line, best, strict=True) if tag]
        assert [(text[tag.start : tag.end], tag.tag) for tag in tags] == expected
        loss = network.loss(emissions, best[None], mask).item()
        assert loss == pytest.approx(-scores.log_softmax(0).max().item(), abs=1e-4)


@pytest.mark.parametrize("word", ["a", "noob", "нуб", "𠮷野家"])
def test_ngrams_hash_as_gensims_do(word):
    assert sorted(ngram_rows(word, 8192)) == sorted(ft_ngram_hashes(word, 3, 5, 8192))


def test_f1_counts_misses_and_false_alarms():
    line = TaggedLine("noob go mid", [("noob", "T"), ("mid", "S")])
    tags = [Tag(0, 4, "T"), Tag(5, 7, "T")]
    assert f1_scores([line], [tags]) == {"T": 2 / 3, "S": 0, "micro": 1 / 2}
