import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from stream_app.inference.proactive.encoding import ADDED_TOKENS, ContextEncoder, Layout
from tests.support.made_up_chat import conversation

WORDS = ["?", "^", "$", ".", "a", "b", "c", "d", "e", *map(str, range(100))]
TOKENIZER = Tokenizer(models.WordLevel({word: id_ for id_, word in enumerate(WORDS)}, "?"))
TOKENIZER.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
TOKENIZER.post_processor = processors.BertProcessing(("$", 2), ("^", 1))
TOKENIZER.add_special_tokens(ADDED_TOKENS["token"] + ADDED_TOKENS["sender"])

MATCH = [("ann", "red", "a"), ("bob", "blue", "b"), ("cat", "red", "c"), ("ann", "red", "d")]


def encoded(lines, **layout):
    encoder = ContextEncoder(TOKENIZER.to_str(), Layout(**layout))
    return [
        " ".join(TOKENIZER.id_to_token(id_).strip("<|>") for id_ in ids)
        for ids in encoder.encode(conversation(*lines)[-1])
    ]


@pytest.mark.parametrize(
    ("scope", "separator", "expected"),
    [
        ("none", "full-stop", "d"),
        ("own", "full-stop", "a . d"),
        ("everyone", "token", "a line b line c line d"),
        ("own", "sender", "team0 player0 a team0 player0 d"),
        ("everyone", "sender", "team0 player0 a team1 player2 b team0 player1 c team0 player0 d"),
    ],
)
def test_scopes_and_separators(scope, separator, expected):
    assert encoded(MATCH, scope=scope, separator=separator) == [f"^ {expected} $"]


def test_without_teams_nobody_is_a_team_mate():
    lines = [("bob", None, "b"), ("ann", None, "a")]
    assert encoded(lines, scope="everyone") == ["^ team1 player1 b team0 player0 a $"]


def test_a_large_lobby_shares_the_last_tokens():
    lines = [(f"p{number}", f"t{number}", "a") for number in range(20)]
    assert encoded(lines, scope="everyone")[0].startswith("^ team3 player9 a team3 player9 a")


def test_context_is_cut_from_the_left_and_keeps_its_sender():
    lines = [("bob", "blue", " ".join(map(str, range(10, 40)))), ("ann", "red", "a b c d e")]
    assert encoded(lines, scope="everyone", max_tokens=16, normalise=False) == [
        "^ team1 player1 35 36 37 38 39 team0 player0 a b c d e $"
    ]


def test_a_long_line_is_covered_whole_by_overlapping_inputs():
    inputs = encoded([("ann", "red", " ".join(map(str, range(10, 100))))], max_tokens=16)
    assert all(len(text.split()) == 16 for text in inputs)
    assert all(any(f" {n} {n + 1} {n + 2} " in text for text in inputs) for n in range(10, 98))


def test_a_typed_sender_token_stays_text():
    assert encoded([("ann", "red", "<|player1|> a")], normalise=False) == ["^ team0 player0 ? a $"]


def test_disguises_are_undone_unless_the_recipe_says_not():
    lines = [("ann", "red", "<b>A</b>")]
    assert encoded(lines, separator="token") == ["^ a $"]
    assert encoded(lines, separator="token", normalise=False) == ["^ ? $"]


def test_the_judged_line_can_come_first():
    assert encoded(MATCH, separator="full-stop", judged_first=True) == ["^ d $ a . $"]
    assert encoded(MATCH[:1], separator="full-stop", judged_first=True) == ["^ a $"]
