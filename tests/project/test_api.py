import pytest

from matchwarden import Moderator, UserError


@pytest.fixture(scope="module")
def moderator():
    return Moderator()


def test_strings_stand_alone_and_events_have_context(moderator):
    assert [v["toxic"] for v in moderator.moderate(["gg ez", "gg ez", "you idiot"])] == [0, 0, 1]
    ids = {"match_id": 1, "player_id": 2, "sent_at": "2026-03-04T18:00:00Z"}
    events = [{**ids, "message_id": number, "text": "gg ez"} for number in range(2)]
    assert [verdict["offences"] for verdict in moderator.moderate(events)] == [[], ["taunt"]]
    assert moderator.moderate([]) == moderator.names([]) == []


def test_names_follow_the_games_rules(tmp_path):
    (tmp_path / "p.toml").write_text('games.go = { extends = "mature", terms.deny = ["otter"] }')
    moderator = Moderator(tmp_path / "p.toml")
    names = ["QuietOtter7", "ShitHappens", "HitlerFan"]
    assert [each["allowed"] for each in moderator.names(names)] == [1, 0, 0]
    verdicts = moderator.names(names, game="go")
    assert [each["reasons"] for each in verdicts] == [["denied_term"], [], ["hate"]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [("hi", "Give a list"), ([7], "Item 0 should be"), ([{}], "Item 0: message_id")],
)
def test_a_mistake_names_its_cause(moderator, lines, cause):
    with pytest.raises(UserError, match=cause):
        moderator.moderate(lines)
