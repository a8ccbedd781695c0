from stream_app.contract.propensity import HOUR_MS
from stream_app.ledger.recount import Recount
from tests.support.memory_worker import verdict

NOW = 1_800_000_000_000 + HOUR_MS // 2


def said(message_id, toxic=True, at=NOW, **fields):
    return verdict("p", message_id, toxic, **({"sent_at": at, "judged_at": at} | fields))


def corrected(message_id, toxic, at=NOW):
    ids = {"message_id": str(message_id), "match_id": "match", "player_id": "p", "game": None}
    return ids | {"kind": "correction", "toxic": toxic, "corrected_at": at}


def erased(at):
    return {"kind": "erasure", "player_id": "p", "erased_at": at}


def counts(*records):
    week = Recount(records).propensity("p", NOW, NOW)
    return week["toxic_messages"], week["messages"], week["unassessed"], week["categories"]


def test_the_first_verdict_stands_whatever_the_time_of_a_repeat():
    assert counts(said(1, False), said(1, True)) == (0, 1, 0, {})
    assert counts(said(1, at=NOW - 200 * HOUR_MS), said(1)) == (0, 0, 0, {})
    assert counts(said(1), said(1, game="other"), said(1, match_id="other"))[1] == 3


def test_the_latest_correction_stands_even_if_an_older_one_is_sent_again():
    first, second = corrected(1, False), corrected(1, True, NOW + 1)
    assert counts(said(1), first, first) == (0, 1, 0, {})
    assert counts(said(1), first, second, first, said(1)) == (1, 1, 0, {"insult": 1})


def test_a_corrected_message_is_assessed():
    unread = said(1, False, assessed=False)
    assert counts(unread) == (0, 0, 1, {})
    assert counts(unread, corrected(1, True)) == (1, 1, 0, {})


def test_an_erasure_covers_what_was_sent_before_it_whenever_that_arrives():
    before, after = NOW - 10, NOW - 5
    late = said(2, sent_at=before)
    ahead = said(3, sent_at=NOW, judged_at=before)
    withheld = said(4, erased=True)
    records = [said(1, at=before), ahead, erased(before), late, withheld, said(5, False, after)]
    assert counts(*records) == (0, 1, 0, {})
    assert list(Recount([said(1), erased(NOW)]).propensities(NOW, NOW)) == []


def test_the_week_is_168_whole_hours_and_ignores_a_clock_far_ahead():
    first = (NOW // HOUR_MS - 167) * HOUR_MS
    times = [first - 1, first, first + 168 * HOUR_MS - 1, first + 168 * HOUR_MS]
    assert [counts(said(1, at=time))[1] for time in times] == [0, 1, 1, 0]
    assert counts(said(1, sent_at=NOW + 1000 * HOUR_MS))[1] == 1
