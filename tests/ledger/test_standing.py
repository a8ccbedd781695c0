"""Points, the ladder and lifts."""

import pytest

from stream_app.contract.errors import UserError
from stream_app.contract.propensity import DAY_MS, HOUR_MS
from stream_app.moderation.policies import load_policy
from tests.support.ledger import NOW, Ledger, correction, erasure, verdict


def said(offence, times, *, at=NOW, player_id="a", start=0, **fields):
    offences = [offence] if offence else []
    return [
        verdict(f"{offence}{n}", player_id, at, offences, judged_at=max(at, NOW), **fields)
        for n in range(start, start + times)
    ]


def steps(ledger):
    return [
        (each.kind, each.step, each.until and round((each.until - each.decided_at) / 60_000))
        for each in ledger.outgoing()
    ]


def policy_of(tmp_path, text):
    (file := tmp_path / "policy.toml").write_text(text)
    return load_policy(str(file))


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "table")


def test_threats_outweigh_insults_however_many_clean_lines_surround_them(ledger):
    ledger.count(said("insult", 6) + said(None, 14))
    ledger.count(said("threat", 5, player_id="b") + said(None, 300, player_id="b"))

    assert (ledger.standing("a").points, ledger.standing("b").points) == (6, 50)
    assert ledger.standing("b", now=NOW + 7 * DAY_MS + HOUR_MS).points == 25
    assert {each.player_id for each in ledger.outgoing()} == {"b"}


@pytest.mark.parametrize("offence", ["insult", "threat", "hate", "doxxing"])
def test_no_single_line_brings_a_step(ledger, offence):
    ledger.count(said(offence, 1))
    assert steps(ledger) == [] and ledger.standing("a").sanction is None


def test_the_ladder_warns_mutes_for_longer_and_refers_and_never_bans(ledger):
    ledger.count(said("threat", 3, text="the words"))
    mute = ledger.standing("a").sanction
    assert (mute.step, mute.points) == ("mute", 30)
    assert [(m.message_id, m.text) for m in mute.messages] == [
        (f"threat{n}", "the words") for n in range(3)
    ]
    assert ledger.standing("a", now=mute.until).sanction is None

    ledger.count(said("threat", 40))
    taken = [("warn", None), ("mute", 30), ("mute", 240), ("mute", 1440), ("refer", None)]
    assert [step[1:] for step in steps(ledger)] == taken
    assert len({each.sanction_id for each in ledger.outgoing()}) == len(taken)
    assert [case.state for case in ledger.cases(category="referred")] == ["pending"]


def test_a_step_is_taken_again_only_after_the_points_have_faded_and_is_then_longer(ledger):
    ledger.count(said("threat", 3))
    for day, offence, times in ((5, "insult", 5), (20, "threat", 2)):
        later = NOW + day * DAY_MS
        ledger.count(said(offence, times, at=later, start=10), now=later)
    assert [step[1:] for step in steps(ledger)] == [
        ("warn", None),
        ("mute", 30),
        ("warn", None),
        ("mute", 240),
    ]


def test_old_chat_and_repeats_sanction_nobody(ledger):
    old = said("threat", 5, at=NOW - 2 * HOUR_MS)
    ledger.count(old + [{**each, "sent_at": NOW} for each in old])
    assert steps(ledger) == [] and ledger.standing("a").points > 45


def test_a_transaction_that_was_lost_takes_its_sanctions_with_it(ledger):
    ledger.count(said("threat", 3), lost=True)
    assert steps(ledger) == []
    ledger.count(said("threat", 3))
    assert len(steps(ledger)) == 2


def test_each_game_has_its_own_standing(ledger):
    ledger.count(said("threat", 2, game="go") + said("threat", 1, game="chess") + said("insult", 1))

    assert [(each.game, each.step) for each in ledger.outgoing()] == [("go", "warn")]
    worst = ledger.standing("a")
    assert (worst.game, worst.points, worst.games) == ("go", 20, {"": 1, "chess": 10, "go": 20})
    assert [ledger.standing("a", game).points for game in ("chess", "", "other")] == [10, 1, 0]


def test_an_overturn_lifts_the_steps_that_no_longer_hold_and_no_other(ledger):
    ledger.count(said("threat", 3) + said("insult", 1))
    # The points have long faded under both steps.
    later = NOW + 20 * DAY_MS
    ledger.count([correction("insult0", "a", False, later)], now=later)
    assert len(steps(ledger)) == 2

    ledger.count([correction("threat1", "a", False, later)] * 2, now=later)
    _, mute, lift = ledger.outgoing()
    assert (lift.kind, lift.sanction_id, lift.moderator) == ("lift", mute.sanction_id, "kim")
    assert ledger.standing("a").sanction is None


def test_an_overturn_leaves_earlier_steps_and_later_offences_uphold_none(ledger, tmp_path):
    later = NOW + DAY_MS
    ledger.count(said("threat", 3))
    ledger.count(said("insult", 2, at=later), now=later)
    ledger.policy = policy_of(tmp_path, "[standing]\npoints = { threat = 9, insult = 30 }")
    ledger.count([correction("threat0", "a", False, later)], now=later)
    assert steps(ledger)[2:] == [("lift", "mute", steps(ledger)[2][2])]

    ledger.policy = policy_of(tmp_path, "[standing]\npoints = { threat = 1, insult = 1 }")
    ledger.count([correction("insult0", "a", False, later)], now=later)
    assert len(steps(ledger)) == 3


def test_raising_a_rung_does_not_bring_its_step_again(ledger, tmp_path):
    ledger.count(said("threat", 3))
    rungs = '{ step = "warn", points = 12 }, { step = "mute", points = 25, minutes = 30 }'
    ledger.policy = policy_of(tmp_path, f"[standing]\nladder = [{rungs}]")
    ledger.count(said("insult", 1))
    assert len(steps(ledger)) == 2


def edited(offence, revision):
    return verdict("line", "a", NOW, [offence], revision=revision)


def test_an_edit_does_not_bring_a_step_again(ledger):
    ledger.count([*said("sexual", 1), edited("hate", 1), edited("threat", 2)])
    assert steps(ledger) == [("sanction", "warn", None)] and ledger.standing("a").points == 15


def test_a_replayed_overturn_does_not_clear_a_later_edit(ledger):
    records = [edited("insult", 1), correction("line", "a", False, NOW), edited("threat", 2)]
    ledger.count(records * 2)
    assert ledger.standing("a").points == 10


def test_an_erasure_withdraws_the_steps_that_are_not_yet_published(ledger):
    ledger.count([*said("threat", 3), *said("threat", 2, player_id="b"), erasure("a", NOW + 1)])
    assert [each.player_id for each in ledger.outgoing()] == ["b"]


def test_a_doubt_weighs_as_its_category_once_a_moderator_confirms_it(ledger):
    ledger.count(said(None, 3, review=True, reasons=["possible_threat"]) + said(None, 1, start=3))
    assert ledger.standing("a").points == 0
    ledger.count(correction(f"None{n}", "a", True, NOW) for n in range(4))
    assert (ledger.standing("a").points, ledger.standing("a").sanction.step) == (33, "mute")


def test_a_studio_sets_its_own_points_and_ladders(tmp_path):
    text = """
        [standing]
        points = { insult = 5 }
        ladder = [{ step = "mute", points = 10, minutes = 5 }]
        [games.kids]
        extends = "children"
        [games.go.standing]
        ladder = []
    """
    ledger = Ledger(tmp_path / "table", policy=policy_of(tmp_path, text))
    ledger.count(said("insult", 2, game="kids") + said("threat", 9, game="go"))
    assert steps(ledger) == [("sanction", "mute", 5)]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('ladder = [{ step = "ban", points = 9 }]', "'warn', 'mute' or 'refer'"),
        ('ladder = [{ step = "mute", points = 9 }]', "a mute needs minutes"),
        ('ladder = [{ step = "warn", points = 9 }, { step = "refer", points = 9 }]', "more points"),
        ("points = { threats = 1 }", "standing.points.threats"),
        ("half_life = 3", "Did you mean half_life_days"),
    ],
)
def test_a_bad_ladder_is_refused_with_its_cause(tmp_path, setting, cause):
    with pytest.raises(UserError, match=cause):
        policy_of(tmp_path, f"[standing]\n{setting}")
