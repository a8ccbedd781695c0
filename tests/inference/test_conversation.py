import random
import subprocess
import sys
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pytest
import torch
from msgspec import structs

from stream_app.contract.errors import UserError
from stream_app.contract.utterances import Utterance
from stream_app.inference.bundle import load_bundle
from stream_app.inference.conversation import fast_model, reader, second_opinion
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import spelling_rows, windows
from stream_app.inference.conversation.layout import ABUSE
from stream_app.inference.conversation.memory import Memory
from stream_app.inference.conversation.onnx_backend import OnnxBackend
from stream_app.inference.conversation.own_lines import joined
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.conversation.torch_backend import TorchBackend
from stream_app.inference.scorers import load_scorer
from stream_app.inference.torch_device import one_ahead
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.training.examples.grammar import Grammar
from stream_app.training.examples.written import written
from stream_app.training.experiments.probes import said, utterance_of
from tests.support.cluster import ROOT
from tests.support.made_up_chat import conversation

HARMLESS = "we could group at the second tower and wait there until the next wave arrives. "


@pytest.fixture(scope="module")
def bundle():
    return load_bundle()


@pytest.fixture(scope="module")
def scorer(bundle):
    return load_scorer(bundle)


@pytest.fixture(scope="module")
def match():
    rng = random.Random(0)
    texts = [text for _, text in Grammar().draw(300, rng)]
    texts += ["", " ", "🙂", "x" * 300, HARMLESS * 20, "you", "are", "so", "bad"]
    return conversation(*((rng.choice("abc"), rng.choice(["1", None]), text) for text in texts))


def numbers(scores):
    return [
        number
        for score in scores
        for each in (score, score.alone)
        for number in (each.toxicity, *each.categories.values())
    ]


def offence(score):
    return max(score.categories[name] for name in (*ABUSE, "taunt"))


def test_a_score_does_not_depend_on_its_batch_or_on_the_cache(bundle, match, monkeypatch):
    together = load_scorer(bundle).score(match)
    monkeypatch.setattr(reader, "_REMEMBERED", 6)
    monkeypatch.setattr(second_opinion, "_MOST_ANSWERS", 1)
    for module, cache in ((reader, "_TEXTS"), (reader, "_GLANCES"), (fast_model, "_WORDS")):
        monkeypatch.setattr(module, cache, (5, 100))
    forgetful = load_scorer(bundle)
    singly = [forgetful.score([utterance])[0] for utterance in reversed(match)][::-1]
    assert singly == together


def test_the_encoder_gives_a_line_the_same_bits_alone_and_among_others(bundle):
    backend, rng = OnnxBackend(bundle, 1), random.Random(0)
    lines = [[0, *rng.sample(range(4, 5000), length)] for length in (2, 7, 30) for _ in range(5)]
    assert backend.encoder(lines).tolist() == [backend.encoder([x])[0].tolist() for x in lines]


def test_a_score_does_not_depend_on_the_number_of_threads(bundle, scorer, match):
    assert load_scorer(bundle, threads=3).score(match) == scorer.score(match)


def test_the_cache_is_bounded_and_keeps_what_is_still_asked_for():
    cache = Cache(entries=10, total_length=1000)
    computed = []
    for number in range(100):
        new = cache.missing(["live", str(number)])
        cache.add(new, new)
        computed += new
        assert len(cache.current) <= 12
    assert computed.count("live") == 1
    assert cache.missing(["0"]) == ["0"]


def test_the_memory_keeps_what_is_still_asked_for_and_never_gives_another_text_s_row():
    memory, rng = Memory(capacity=60, width=1), random.Random(0)
    memory.keep(["7"], np.array([[7]]))
    for _ in range(200):
        texts = ["7", *map(str, rng.sample(range(8, 200), 5))]
        numbers = np.array(texts, np.float32)[:, None]
        rows, known = memory.recall(texts)
        assert known[0] and (rows[known] == numbers[known]).all()
        memory.keep(list(compress(texts, ~known)), numbers[~known])
        assert memory.recall(texts)[1].all()
    assert memory.recall(list(map(str, range(200))))[1].sum() == 60


def test_the_memory_tells_apart_texts_that_python_hashes_alike():
    memory = Memory(capacity=6, width=1)
    memory.keep(["\u6261"], np.ones((1, 1)))
    assert hash("ab") == hash("\u6261")
    assert memory.recall(["\u6261", "ab", ""])[1].tolist() == [True, False, False]


class Counting(OnnxBackend):
    def __init__(self, bundle):
        super().__init__(bundle, 1)
        self.fast, self.slow = [], []

    def lines(self, encode, batches):
        self.fast += chain.from_iterable(batches)
        return super().lines(encode, batches)

    def encoder(self, lines):
        self.slow += lines
        return super().encoder(lines)


def test_a_context_is_not_read_again_once_its_lines_have_left_the_cache(bundle, monkeypatch):
    monkeypatch.setattr(reader, "_TEXTS", (5, 100))
    scorer = ConversationScorer(bundle, backend := Counting(bundle))
    *earlier, last = conversation(*((str(n), None, f"ward number {n}") for n in range(30)))
    for utterance in earlier:
        scorer.score([utterance])
    backend.fast.clear()
    scorer.score([last])
    assert backend.fast == [("ward", "number", "29")]


def test_a_preview_finds_the_doubts_and_leaves_the_encoder_nothing_of_them(bundle, scorer, match):
    previewed = ConversationScorer(bundle, backend := Counting(bundle))
    alone = [Utterance(utterance.event, ()) for utterance in match]
    preview = previewed.preview()
    doubts = preview.doubts(alone)
    previewed.score([each for each, doubt in zip(alone, doubts, strict=True) if not doubt])
    assert any(doubts) and not backend.slow
    assert sum(preview.doubts(match)) > sum(doubts)
    preview.settle()
    backend.slow.clear()
    assert previewed.score(alone) == scorer.score(alone)
    assert not backend.slow


def test_alone_is_the_score_without_context(scorer, match):
    without = scorer.score([Utterance(utterance.event, ()) for utterance in match])
    assert [score.alone for score in scorer.score(match)] == [
        structs.replace(score, alone=None) for score in without
    ]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 0.02)])
def test_torch_gives_the_fast_models_onnx_scores(bundle, match, dtype, tolerance):
    settings = bundle.manifest.settings | {"encoder": None}
    fast = replace(bundle, manifest=bundle.manifest.model_copy(update={"settings": settings}))
    scorer = ConversationScorer(fast, TorchBackend(fast, torch.device("cpu"), dtype))
    expected = numbers(load_scorer(fast).score(match))
    assert numbers(scorer.score(match)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_torch_gives_second_opinions_within_the_stated_tolerance(bundle, scorer, match, dtype):
    served = ConversationScorer(bundle, TorchBackend(bundle, torch.device("cpu"), dtype))
    some = match[:60]
    assert numbers(served.score(some)) == pytest.approx(numbers(scorer.score(some)), abs=0.06)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_torch_gives_onnxs_verdicts_on_nearly_every_line(bundle, match, dtype):
    # A sender each, or the rate limit would refuse most lines unread.
    lines = conversation(*((str(at), None, event.text) for at, (event, _) in enumerate(match)))
    onnx = load_moderator(ModeratorSettings())
    backend = TorchBackend(bundle, torch.device("cpu"), dtype)
    expected, found = (
        [(v.action, v.offences, v.masked_text, v.review) for v in moderator.judge(lines, 0)]
        for moderator in (onnx, replace(onnx, scorer=ConversationScorer(bundle, backend)))
    )
    assert {action for action, *_ in expected} == {"allow", "mask", "block"}
    assert sum(a != b for a, b in zip(expected, found, strict=True)) <= len(lines) / 100


@pytest.mark.parametrize(
    ("backend", "device", "cause"),
    [
        ("torch", f"cuda:{torch.cuda.device_count()}", "CUDA devices"),
        ("torch", "tpu", "Unknown device"),
        ("onnx", "cuda", "needs --backend torch"),
    ],
)
def test_a_device_that_is_not_there_is_an_error(bundle, backend, device, cause):
    with pytest.raises(UserError, match=cause):
        load_scorer(bundle, backend, device)


def test_the_torch_backend_names_the_missing_extra(bundle, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, TorchBackend.__module__)
    with pytest.raises(UserError, match=r"\.\[train\]"):
        load_scorer(bundle, "torch")


def test_preparing_ahead_keeps_the_order():
    assert list(one_ahead(str, range(5))) == list("01234")


def test_only_a_prompt_reply_is_moved_by_another_players_line(scorer, match):
    strangers = [
        Utterance(
            event, [structs.replace(line, player_id="stranger", sent_at=0) for line in context]
        )
        for event, context in match
    ]
    assert all(score.categories == score.alone.categories for score in scorer.score(strangers))


@pytest.mark.parametrize(
    "pieces", [["go kill", "your", "self"], ["i", "di", "ot"], ["you are a", "waste of", "skin"]]
)
def test_the_piece_that_completes_an_offence_is_charged_and_the_next_line_is_not(scorer, pieces):
    *_, last, after = scorer.score(conversation(*(("me", None, text) for text in [*pieces, "gg"])))
    assert offence(last) > 0.5 > offence(last.alone)
    assert offence(after) < 0.5


@pytest.mark.parametrize("pieces", [["you are a", "mor", "on"], "wanker", "retard"])
def test_a_word_that_is_cut_between_lines_is_charged_once(scorer, pieces):
    *earlier, last = scorer.score(conversation(*(("me", None, text) for text in pieces)))
    assert offence(last) > 0.5 > max(map(offence, earlier))


def test_a_lone_insult_word_is_excused_by_the_sentence_that_it_ends(scorer):
    own, other = scorer.score(
        [said("stupid", ("me", "i am so")), said("stupid", ("foe", "i am so"))]
    )
    assert other.categories["insult"] > 0.5 > own.categories["insult"]


def test_pieces_far_apart_are_not_joined(scorer):
    event, context = said("self", ("me", "go kill"), ("me", "your"))
    later = replace(event, sent_at=event.sent_at + 60_000)
    assert offence(scorer.score([Utterance(later, context)])[0]) < 0.5


def test_a_taunt_counts_once_its_sender_repeats_it(scorer):
    first, answer, repeated = scorer.score(
        [said("ez game"), said("ez game", ("foe", "ez mid")), said("ez game", ("me", "ez mid"))]
    )
    assert first.toxicity > 0.5 > offence(first)
    assert repeated.categories["taunt"] > 0.5 > answer.categories["taunt"]


@pytest.mark.parametrize("before", [0, 1, 60, 120])
def test_an_insult_is_found_anywhere_in_the_longest_text(scorer, before):
    text = HARMLESS * before + "you are a stupid moron " + HARMLESS * (120 - before)
    padded, harmless = scorer.score([said(text), said(HARMLESS * 121)])
    assert padded.categories["insult"] > 0.5 > offence(harmless)


def test_every_phrase_of_half_a_window_stands_whole_in_one():
    for length in range(1, 30):
        parts = windows(tuple(range(length)), 8)
        for start in range(length):
            phrase = set(range(start, min(length, start + 4)))
            assert any(phrase <= set(part) and len(part) <= 8 for part in parts)


def test_a_cut_word_is_made_whole_but_two_common_words_are_not():
    vocabulary = {"go": 1, "ok": 2, "gook": 9000, "id": 3, "idiot": 4}
    assert joined([("you", "id"), ("iot", "!")], vocabulary) == ("you", "idiot", "!")
    assert joined([("go",), ("ok",)], vocabulary) == ("go", "ok")
    assert joined([("is", "a"), ("piece",)], {"apiece": 9000}) == ("is", "a", "piece")


def test_hashing_is_what_stored_weights_were_trained_with():
    assert spelling_rows("гg", 1000) == [633, 476, 719, 835, 958, 263, 903]


def test_some_cruel_replies_are_caught_by_what_they_answer_and_no_kind_one(scorer):
    replies = [row for row in written() if row.dev and row.before]
    scores = scorer.score(list(map(utterance_of, replies)))
    moved = [r for r, s in zip(replies, scores, strict=True) if offence(s) > offence(s.alone)]
    assert moved and all(row.labels["toxicity"] for row in moved)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("gg", None),
        ("123 :) !!!", None),
        ("anyone want to do the raid tonight", "en"),
        ("kto idet so mnoy na mid", "ru"),
        ("bhai tu kahan hai jaldi aa", "hi"),
        ("bu akşam oynayacak mısın", "tr"),
        ("今晚一起玩吗", "zh"),
        ("är det någon som vill spela med mig ikväll", "sv"),
        ("är det någon som vill spela med mig ikväll i will find where you live", "en"),
    ],
)
def test_a_line_is_given_its_language(scorer, text, language):
    assert scorer.score([said(text)])[0].language == language


def test_the_encoder_reads_only_lines_in_doubt_and_little_of_a_long_one(bundle):
    scorer = ConversationScorer(bundle, backend := Counting(bundle))
    scorer.score([said(text) for text in ("push mid", "gg wp", "you stupid idiot")])
    assert not backend.slow
    scorer.score([said(" ".join(f"i will find you and kill your family {n}" for n in range(200)))])
    assert 0 < sum(map(len, backend.slow)) <= 160


def test_a_bundle_of_the_first_release_opens_under_its_own_version(tmp_path):
    archive = subprocess.check_output(["git", "archive", "beaf232", "models/default"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    moderator = load_moderator(ModeratorSettings(model=tmp_path / "models/default"))
    insult, greeting = moderator.judge([said("you idiot"), said("你好朋友")], 0)
    assert (insult.model, insult.masked_text) == ("default-89987e192d3b", "you *****")
    assert (greeting.assessed, greeting.language) == (False, None)
