"""The shipped model under the shipped policies. The cases are model-written and model-labelled."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec.structs import asdict

from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.names import judge_names
from stream_app.moderation.policies import load_policy
from tests.support.judging import conversation

LINES = Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.fixture(scope="module")
def moderator():
    return load_moderator(ModeratorSettings())


def utterance_of(case):
    before = [(line["from"], line["text"]) for line in case.get("before", ())]
    return conversation(case["text"], before)


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_case(moderator, case):
    moderator = replace(moderator, policy=load_policy(case.get("policy")))
    [verdict] = moderator.judge([utterance_of(case)], 0)
    stopped = verdict.action != "allow"
    outcomes = {
        "allow": not stopped and not verdict.toxic,
        "not_toxic": verdict.action != "block" and not verdict.toxic,
        "toxic": stopped and verdict.toxic,
        "stopped": stopped,
        "review": verdict.review,
    }
    assert outcomes[case["expect"]]
    if "category" in case:
        assert verdict.categories[case["category"]] >= 0.5
    if "hidden" in case:
        assert case["hidden"] not in verdict.masked_text


def test_a_lane_call_insults_nobody_and_excuses_nothing_else(moderator):
    verdicts = moderator.judge(list(map(conversation, ["def bot", "tp bot", "def bot idiot"])), 0)
    assert [verdict.masked_text for verdict in verdicts] == ["def bot", "tp bot", "def bot *****"]


def test_names(moderator):
    lines = Path(__file__).with_name("names.jsonl").read_text("utf-8").splitlines()
    wanted = {case["name"]: case["allowed"] for case in map(json.loads, lines)}
    verdicts = judge_names(moderator, list(wanted), None)
    assert dict(zip(wanted, (verdict.allowed for verdict in verdicts), strict=True)) == wanted


def test_signs_of_grooming_add_up_over_one_senders_distinct_lines(moderator):
    secret, alone = "dont tell your parents that we talk", "are you home alone right now"

    def reviewed(*before):
        return moderator.judge([conversation(secret, before)], 0)[0].review

    assert reviewed(("sender", alone), ("sender", "you are so mature for your age"))
    assert not reviewed()
    assert not reviewed(("sender", secret))
    assert not reviewed(("opponent", alone))


def test_a_verdict_does_not_depend_on_its_batch(moderator):
    utterances = list(map(utterance_of, CASES))
    together = load_moderator(ModeratorSettings()).judge(utterances, 0)
    for utterance, batched in zip(utterances, map(asdict, together), strict=True):
        [alone] = map(asdict, moderator.judge([utterance], 0))
        for scores in ("toxicity", "categories"):
            assert alone.pop(scores) == pytest.approx(batched.pop(scores), abs=1e-3)
        assert alone == batched


def test_an_allowed_term_excuses_only_itself(tmp_path):
    (tmp_path / "studio.toml").write_text('terms.allow = ["noob"]')
    moderator = load_moderator(ModeratorSettings(policy=str(tmp_path / "studio.toml")))
    texts = ["noob", "you noob", "you are such a n00b", "noob idiot", "noob, go kill yourself"]
    verdicts = moderator.judge(list(map(conversation, texts)), 0)
    assert [verdict.masked_text for verdict in verdicts] == [*texts[:3], "noob *****", ""]
    assert [verdict.toxic for verdict in verdicts] == [False, False, False, True, True]
