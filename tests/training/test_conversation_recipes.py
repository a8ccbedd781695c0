import csv
import json
import lzma
import random
import re
import shutil
import sys

import pytest

from stream_app.inference.bundle import extend_bundle, load_bundle
from stream_app.inference.conversation.layout import LANGUAGE_WEIGHTS
from stream_app.inference.scorers import load_scorer
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.training import corpora, loop
from stream_app.training.conversation import finetune
from stream_app.training.conversation.model import Model
from stream_app.training.examples import labelled
from stream_app.training.examples.dictionaries import COVERED
from stream_app.training.examples.foreign import FOREIGN
from stream_app.training.examples.grammar import Grammar
from stream_app.training.examples.labelled import digest
from stream_app.training.examples.mixture import Mix, Mixture
from stream_app.training.examples.sources import Sources
from stream_app.training.examples.written import written
from stream_app.training.experiments.probes import said
from tests.support.made_up_chat import (
    CLEAN,
    TOXIC,
    chat,
    run_command,
    write_corpora,
    write_csv,
    write_encoder,
    write_log,
)


def write_table(path, header, rows, delimiter):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header.split(), *rows])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = write_corpora(tmp_path_factory.mktemp("data"))
    lines = list(chat())
    texts = [(text, int(toxic)) for _, _, text, toxic in lines]
    tables = {
        "gametox/train": ("message label", [(text, f"{toxic}.0") for text, toxic in texts]),
        "gametox/val": ("message label", [(text, f"{toxic}.0") for text, toxic in texts[:9]]),
        "dota_fesalbon/tagged-data": (
            "match time slot text target",
            [(m, at, slot, text, 2 * toxic) for at, (m, slot, text, toxic) in enumerate(lines[:5])],
        ),
        "dynahate/train_20000_rs1": ("text label", texts),
        "dynahate/dev_500": ("text label", texts[:9]),
        "hatemoji/build_train": ("text type label_gold", [("🔪 🙂", "threateninglanguage", 1)]),
        "identity_templates/en_sentence_templates": (
            "template toxicity phrase",
            [("being_adj", "nontoxic", "being tall is fine")],
        ),
        "toxic_spans/comments": ("comment_id comment_text", [(7, "You fool. It rains.")]),
        "toxic_spans/annotations": ("annotation comment_id", [(0, 7), (1, 7)]),
        "toxic_spans/spans": ("annotation type start end", [(n, "Insult", 4, 8) for n in (0, 1)]),
        "convabuse/ConvAbuseEMNLPfull": (
            "user type.sex_harassment is_abuse.-1 is_abuse.-2 is_abuse.-3",
            [(text, 0, toxic, 0, 0) for text, toxic in texts],
        ),
        "dota_more/bates": ("match text label", [("a", "noob", "OFF"), ("b", "hi", "NOT")]),
        "twitch/moderated": ("channel text", [(0, "boo")]),
        "everyday/topical_chat": ("match text", [(m, "Do you like tea?") for m in range(20)]),
        "everyday/go_emotions": ("text emotions", [("So glad", "joy"), ("Ugh", "anger")]),
        "self_harm/tweets": ("text label", [("all is grey", 1)]),
        "spam/sms": ("text label", [("You have won", 1)]),
        **{
            name: (
                "text label kind",
                [(f"@user {text} {n}", toxic, "") for n, (text, toxic) in enumerate(texts[:30])],
            )
            for name in FOREIGN
        },
        "lexicons/surge_profanity_en": ("text category_1 severity_rating", [("frak", "other", 2)]),
    }
    for name, (header, rows) in tables.items():
        write_csv(data / f"{name}.csv", header, rows)
    for language in COVERED:
        (data / "languages" / language).mkdir(exist_ok=True)
        (data / "languages" / language / "harmless.txt").write_text("hola\n")
    twitch = ["channel,user,sanction,text", *(f"{m},{slot},,{text}" for m, slot, text, _ in lines)]
    (data / "twitch/chat.csv.xz").write_bytes(lzma.compress("\n".join(twitch).encode()))
    (data / "lexicons/rustrict_false_positives.txt").write_text("class\ngrape\nassist\n")
    private = {"text": "i live at 4 Elm Road", "template": 1, "spans": [[10, 20, "STREET_ADDRESS"]]}
    (data / "personal_data").mkdir()
    (data / "personal_data/presidio_synthetic.jsonl").write_text(json.dumps(private))
    write_table(
        data / "lol/chatlogs_english.csv",
        "message association_to_offender time chatlog_id champion_name label",
        [
            (
                text,
                "ally",
                f"00:{at // 60:02}:{at % 60:02}",
                f"{m}.0" if m else "",
                slot,
                int(toxic),
            )
            for at, (m, slot, text, toxic) in enumerate(lines)
        ],
        ";",
    )
    russian = data / "russian"
    write_table(russian / "detox_train.tsv", "toxic_comment neutral_comment1", ["ыэ"], "\t")
    write_table(russian / "russian_distorted_toxicity.tsv", "comments toxicity", ["я0"], "\t")
    return data


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"), tokens="XLMRoberta")


SMALL_MIX = [
    f"--set=mix.{setting}"
    for setting in (
        "sources.written=200",
        "sources.written_safety=20",
        "sources.names=20",
        "grammars=50",
        "labelled=0",
    )
]


@pytest.fixture(scope="module")
def teacher(data, encoder, tmp_path_factory):
    work = tmp_path_factory.mktemp("teacher")
    settings = [
        f"pretrained.name='{encoder}'",
        "pretrained.dictionary_words=0",
        "pretraining.passes=1",
        "fitting.passes=3",
        "fitting.batch_size=16",
        "fitting.learning_rate=0.003",
    ]
    options = [*SMALL_MIX, *(f"--set={setting}" for setting in settings)]
    result = run_command("train", "teacher", "--data", data, "--work", work, *options)
    assert result.exit_code == 0, result.output
    assert "pretraining: step" in result.stderr and "in context" in result.stdout
    return work / "model"


@pytest.fixture(scope="module")
def train_default(data, teacher):
    settings = [
        "dictionary_words=0",
        "vocabulary=200",
        "shape.meaning_width=8",
        "shape.spelling_rows=4096",
        "shape.width=16",
        "lines.passes=2",
        "lines.batch_size=32",
        "lines.learning_rate=0.01",
    ]
    options = [f"--set={setting}" for setting in settings]
    options += [*SMALL_MIX, "--data", data, "--model", teacher]
    return lambda work, *more: run_command("train", "default", "--work", work, *options, *more)


@pytest.fixture(scope="module")
def trained(train_default, tmp_path_factory):
    work = tmp_path_factory.mktemp("default")
    result = train_default(work)
    assert result.exit_code == 0, result.output
    return load_bundle(work / "model")


def test_the_default_recipe_learns_and_gives_a_bundle_that_is_served(trained):
    scores = load_scorer(trained).score([said(text) for text in TOXIC + CLEAN])
    toxicity = [score.toxicity for score in scores]
    assert min(toxicity[: len(TOXIC)]) > 0.5 > max(toxicity[len(TOXIC) :])


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(
    train_default, trained, tmp_path, monkeypatch
):
    forward, steps = Model.forward, iter(range(5))

    def interrupted(model, lines):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return forward(model, lines)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(Model, "forward", interrupted)
        assert train_default(tmp_path).exit_code == 1
    extend_bundle(trained, tmp_path / "model", {"tagger.npz": b"kept"})

    assert "resuming after step 5" in train_default(tmp_path).stderr
    rebuilt = load_bundle(tmp_path / "model")
    assert rebuilt.file("tagger.npz").read_bytes() == b"kept"
    assert rebuilt.manifest.files | {"tagger.npz": ""} == trained.manifest.files | {
        "tagger.npz": ""
    }


def test_passes_drawn_in_other_processes_are_the_same(data):
    mix = Mix(
        sources={"conda": 20},
        **dict.fromkeys(["labelled", "grammars", "fragments", "pieces"], 5),
        **dict.fromkeys(["noisy", "padded", "recombined"], 0.5),
        longest=99,
    )
    mixture = Mixture(mix, Sources(data), 9, 0)
    alone, spread = (mixture.passes(3, lambda drawn, rng: drawn, threads) for threads in (1, 2))
    assert alone == spread
    assert alone[0] != alone[1]


def test_a_distilled_encoder_becomes_the_models_second_opinion(trained, teacher, data, tmp_path):
    model = extend_bundle(trained, tmp_path / "model", {}).path
    settings = ["layers=1", "distilling.passes=2", "distilling.batch_size=16"]
    options = [*SMALL_MIX, *(f"--set={setting}" for setting in settings)]
    options += ["--data", data, "--model", teacher, "--work", tmp_path]
    result = run_command("train", "second-opinion", *options, "--set=distilling.learning_rate=1e-3")
    assert result.exit_code == 0, result.output
    assert re.search(r"conda +\| (1\.000|0\.9)", result.stdout)

    before, after = trained.manifest, load_bundle(model).manifest
    changed = {name for name in before.files if before.files[name] != after.files[name]}
    assert "encoder.safetensors" in changed and all(name.startswith("encoder") for name in changed)
    assert after.settings["encoder"]["layers"] == 1
    toxic, clean = load_scorer(load_bundle(model)).score([said(TOXIC[0]), said(CLEAN[0])])
    assert toxic.toxicity > 0.5 > clean.toxicity


def test_the_languages_recipe_teaches_a_model_to_name_them(trained, data, tmp_path):
    options = ["--data", data, "--model", trained.path, "--work", tmp_path]
    result = run_command("train", "languages", *options, "--set=lines=1500", "--set=rows=16384")
    assert result.exit_code == 0, result.output
    bundle = load_bundle(tmp_path / "model")
    assert bundle.manifest.files[LANGUAGE_WEIGHTS] != trained.manifest.files[LANGUAGE_WEIGHTS]
    [score] = load_scorer(bundle).score([said("ich habe heute keine zeit mehr und du auch nicht")])
    assert score.language == "de"


def test_compare_sets_a_model_beside_its_peers(trained, data, encoder, tmp_path):
    options = ["--data", data, "--model", trained.path, "--work", tmp_path]
    result = run_command(
        "train", "compare", *options, f"--set=peers=['{encoder}']", "--set=lines=300"
    )
    assert result.exit_code == 0, result.output
    ranking = (tmp_path / "ranking.md").read_text()
    assert re.search(r"pooled TF-IDF .* 1\.000 / 1\.000", ranking)
    assert trained.version in ranking and str(encoder) in ranking
    assert "all covered" in result.stdout and "a cruel reply" in result.stdout


def test_our_labels_overrule_guesses_and_are_not_chosen_again(trained, data, tmp_path, monkeypatch):
    def chosen():
        options = ["--data", data, "--model", trained.path, "--work", tmp_path]
        run_command("train", "choose", *options, "--set=sources={conda=[99, 99]}")
        return {json.loads(line)["text"] for line in (tmp_path / "chosen.jsonl").open("rb")}

    def insult():
        sources = Sources(data)
        row = next(row for row in sources.taught("conda") if row.text == "what a noob")
        return sources.example("conda", row).labels["insult"]

    monkeypatch.setattr(labelled, "LABELS", tmp_path)
    assert "what a noob" in chosen() and insult() == 1
    (tmp_path / "ours.tsv").write_text(f"line\tbefore\tlabels\n{digest('what a noob')}\t\ttaunt\n")
    assert "what a noob" not in chosen() and insult() == 0


def studio_log(path):
    """A game with an insult of its own, and in which "noob" is friendly."""
    rng = random.Random(0)
    texts = {"what a snerg": True, "snerg": True, "hi noob": False, **dict.fromkeys(CLEAN, False)}
    drawn = [(match, rng.choice(list(texts))) for match in range(30) for _ in range(12)]
    return write_log(path, [(match, 1, text, texts[text]) for match, text in drawn])


def test_finetuning_learns_a_studios_labels_and_keeps_what_they_never_show(tmp_path):
    log = studio_log(tmp_path / "log.csv")
    result = run_command("train", "finetune", "--log", log, "--work", tmp_path)
    assert result.exit_code == 0, result.output
    assert "held-out lines" in result.stdout

    lines = [said(text) for text in ("what a snerg", "hi noob", "go hang yourself", "nice one")]
    before, after = (
        [verdict.toxic for verdict in load_moderator(ModeratorSettings(model)).judge(lines, 0)]
        for model in (None, tmp_path / "model")
    )
    assert before[1:] == [True, True, False]
    assert after == [True, False, True, False]
    assert load_bundle(tmp_path / "model").files("tagger.").keys() == {"tagger.npz"}


def test_finetuning_writes_a_worse_model_only_when_told_to(trained, tmp_path, monkeypatch):
    figures = {trained.version: (0.9, 0.8)}
    monkeypatch.setattr(finetune, "_measured", lambda b, lines: figures.get(b.version, (0.9, 0.7)))
    log = write_log(tmp_path / "log.csv", chat())
    command = ["train", "finetune", "--log", log, "--model", trained.path, "--work", tmp_path]
    refused = run_command(*command)
    assert refused.exit_code == 1 and "keep_worse" in refused.stderr
    assert not (tmp_path / "model").exists()
    assert run_command(*command, "--set=keep_worse=true").exit_code == 0
    assert load_bundle(tmp_path / "model")


def test_a_log_of_one_match_is_split_by_time(trained, tmp_path):
    log = write_log(tmp_path / "log.csv", [(0, *line[1:]) for line in chat()])
    options = ["--log", log, "--model", trained.path, "--work", tmp_path]
    assert "holding out 24" in run_command("train", "finetune", *options).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nonsense", "neither a file nor one of: .*default"),
        ("default", "--data"),
        ("default --data .", "CONDA_train.csv"),
        ("default --set lines.pases=2", "lines.pases"),
        ("default --set seed", "KEY=VALUE"),
        ("default --set method=magic", "method: should be one of"),
        ("default --set shape.width=7", "should be a multiple"),
        ("default --data . --set mix.sources.chess=1", "chess"),
        ("default --out .", "no part of a model"),
        ("default --device cuda:99", "CUDA devices"),
        ("finetune", "--log"),
        ("finetune --log clean.csv", "both kinds are needed"),
        ("finetune --log few.csv", "4 toxic lines"),
        ("finetune --log log.csv --column label:=", "label"),
        ("finetune --log log.csv --model damaged", "fails its checksum"),
        ("finetune --log log.csv --model sound --out sound", "overwrite the starting model"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training(
    trained, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv", chat())
    write_log(tmp_path / "few.csv", chat(2))
    write_log(tmp_path / "clean.csv", [line for line in chat() if not line[3]])
    shutil.copytree(trained.path, "sound")
    shutil.copytree(trained.path, "damaged")
    (tmp_path / "damaged/lines.onnx").write_bytes(b"")
    result = run_command("train", *arguments.split())
    assert result.exit_code != 0
    assert re.match(f"Error: .*{cause}", result.stderr.splitlines()[-1])
    assert "step" not in result.stderr


def test_training_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "'.[train]'" in run_command("train", "default").stderr


def test_a_match_is_never_split_between_training_and_dev(data):
    for corpus in corpora.CORPORA.values():
        sides = {(line.event.match_id, line.dev) for line in corpus(data)}
        assert len(sides) == len({match for match, _ in sides})
    assert {line.dev for line in corpora.lol(data)} == {True, False}


def test_every_wording_fills():
    rng, grammar = random.Random(0), Grammar()
    for wording in (each for kind in grammar.kinds for each in kind.wordings):
        assert not re.search("[{}|(]", " ".join(grammar.fill(wording, rng) for _ in range(10)))


def test_written_chat_covers_each_language_and_never_teaches_a_held_out_line():
    rows = list(written())
    taught, held_out = (
        {(row.before, row.text.lower()) for row in rows if row.dev == dev} for dev in (False, True)
    )
    assert {row.language for row in rows if row.dev} == set(COVERED)
    assert not taught & held_out
