import random
import sys
from dataclasses import replace

import pytest
import torch

from stream_app.contract.errors import UserError
from stream_app.contract.utterances import Utterance
from stream_app.inference.bundle import load_bundle
from stream_app.inference.conversation import reader
from stream_app.inference.conversation.cache import Cache
from stream_app.inference.conversation.encoding import spelling_rows, windows
from stream_app.inference.conversation.layout import ABUSE
from stream_app.inference.conversation.own_lines import joined
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.conversation.torch_backend import TorchBackend
from stream_app.inference.scorers import load_scorer
from stream_app.inference.torch_device import one_ahead
from stream_app.training.conversation.grammar import WRITTEN, Grammar
from stream_app.training.conversation.probes import said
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
    texts = [text for _, text in Grammar(WRITTEN, dev=True).draw(300, rng)]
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
    for cache in ("_TEXTS", "_LINES", "_WORDS"):
        monkeypatch.setattr(reader, cache, (5, 100))
    forgetful = load_scorer(bundle)
    singly = [forgetful.score([utterance])[0] for utterance in reversed(match)][::-1]
    assert numbers(singly) == pytest.approx(numbers(together), abs=2e-5)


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


def test_alone_is_the_score_without_context(scorer, match):
    without = scorer.score([Utterance(utterance.event, ()) for utterance in match])
    assert [score.alone[:2] for score in scorer.score(match)] == [score[:2] for score in without]


def test_torch_gives_the_onnx_scores(bundle, scorer, match):
    scores = load_scorer(bundle, "torch").score(match)
    assert numbers(scores) == pytest.approx(numbers(scorer.score(match)), abs=1e-4)


def test_half_precision_stays_within_the_stated_tolerance(bundle, scorer, match):
    half = ConversationScorer(bundle, TorchBackend(bundle, torch.device("cpu"), torch.float16))
    assert numbers(half.score(match)) == pytest.approx(numbers(scorer.score(match)), abs=0.02)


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


def test_other_players_lines_never_move_a_category(scorer, match):
    strangers = [
        Utterance(event, [line._replace(player_id="stranger") for line in context])
        for event, context in match
    ]
    assert all(score.categories == score.alone.categories for score in scorer.score(strangers))


@pytest.mark.parametrize(
    "pieces", [["go kill", "your", "self"], ["i", "d", "iot"], ["you are a", "waste of", "skin"]]
)
def test_the_piece_that_completes_an_offence_is_charged_and_the_next_line_is_not(scorer, pieces):
    *_, last, after = scorer.score(conversation(*(("me", None, text) for text in [*pieces, "gg"])))
    assert offence(last) > 0.5 > offence(last.alone)
    assert offence(after) < 0.5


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
