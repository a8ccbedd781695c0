"""The ledger's table on RocksDB, without a broker."""

import tempfile
from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.contract.propensity import HOUR_MS, KEPT_WEEKS, WEEK_HOURS
from stream_app.kafka.disk import STEP
from stream_app.ledger import players as players_module
from stream_app.ledger.reading import overview_of
from stream_app.ledger.recount import Recount
from tests.support.cluster import counts_of
from tests.support.ledger import NOW, WEEK_MS, Ledger, correction, erasure, verdict

messages, players = st.sampled_from("123456"), st.sampled_from(["a", "b", "a/b"])
stamps = st.sampled_from([NOW, NOW - 1, NOW - WEEK_MS, NOW - WEEK_MS + HOUR_MS, NOW + 99 * WEEK_MS])
offences = st.lists(st.sampled_from(["insult", "threat"]), unique=True)
games = st.sampled_from([None, None, "go"])
verdicts = st.builds(
    verdict,
    messages,
    players,
    stamps,
    offences,
    st.booleans(),
    games,
    revision=st.integers(1, 3),
    review=st.booleans(),
)
corrections = st.builds(correction, messages, players, st.booleans(), st.integers(NOW, NOW + 2))
erasures = st.builds(erasure, players, st.sampled_from([NOW - WEEK_MS, NOW - 1, NOW]))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(verdicts | verdicts | erasures, max_size=30),
    st.lists(corrections | corrections | erasures, max_size=8),
    st.data(),
)
def test_any_batching_and_loss_of_transactions_equals_a_recount(judged, corrected, data):
    records = data.draw(st.permutations(judged + corrected))
    with tempfile.TemporaryDirectory() as live, tempfile.TemporaryDirectory() as fresh:
        table = Ledger(live)
        for size in [*data.draw(st.lists(st.integers(0, 12), max_size=4)), None]:
            start = table.shard.positions.get("verdicts", 0)
            lost = size is not None and data.draw(st.booleans())
            table.count(records[start:][:size], lost=lost)
        rebuilt = Ledger(fresh, table.changelog)

        for until in (NOW, NOW - WEEK_MS):
            expected = counts_of(Recount(records).propensities(until, 0))
            assert table.counts(until) == rebuilt.counts(until) == expected
        assert table.cases() == rebuilt.cases()
        counted = [count for count in overview_of(table.shard).counts if count.category is None]
        states = Counter(case.state for case in table.cases())
        assert states == Counter(c.state for c in counted for _ in range(c.cases))
        table.shard.disk.close(), rebuilt.shard.disk.close()


def test_a_busy_player_s_repeats_and_corrections_are_found_in_full_tallies(tmp_path, monkeypatch):
    monkeypatch.setattr(players_module, "_CACHE_BYTES", 0)
    table, said = Ledger(tmp_path), [verdict(n, "a", NOW, ["insult"] * (n % 2)) for n in range(999)]
    table.count(said + said[:500])
    table.count(
        [*({**each, "sent_at": NOW - WEEK_MS} for each in said), correction("1", "a", False, NOW)]
    )

    assert table.counts(NOW - WEEK_MS) == {}
    assert list(table.counts(NOW)["a"].values()) == [999, 498, 0, {"insult": 498}]


def test_a_scan_keeps_each_player_whole_across_its_steps(tmp_path):
    table, names = Ledger(tmp_path), [f"p{n}" for n in range(STEP // 4)]
    hours = range(0, WEEK_HOURS, 12)
    table.count([verdict(str(h), name, NOW - h * HOUR_MS, []) for name in names for h in hours])
    assert {p: c["messages"] for p, c in table.counts(NOW).items()} == dict.fromkeys(names, 14)


def test_expiry_deletes_old_rows_from_the_changelog_and_every_index(tmp_path):
    table, old = Ledger(tmp_path), [verdict(n, "a", NOW, ["insult"]) for n in range(2 * STEP)]
    table.count([*old, *(correction("1", "a", True, NOW + n) for n in range(2))])
    table.count([verdict("newer", "b", NOW + WEEK_MS, [], judged_at=NOW + WEEK_MS)])

    def sweep(now):
        table.run(table.shard.expiry_steps(now, owned=True))

    sweep(NOW + KEPT_WEEKS * WEEK_MS)
    assert len(table.cases(limit=999)) == table.counts(NOW)["a"]["messages"] == 2 * STEP
    sweep(NOW + KEPT_WEEKS * WEEK_MS + 24 * HOUR_MS)
    assert (table.cases(), table.counts(NOW), list(table.counts(NOW + WEEK_MS))) == ([], {}, ["b"])
    table.count(old[:1])
    assert table.counts(NOW)["a"]["messages"] == 1
    table.shard.expire(table.shard.keys_under(b"outgoing/"))
    sweep(NOW + 2 * KEPT_WEEKS * WEEK_MS)
    assert [key for key, _ in table.shard.disk.under(b"")] == [b"head", b"~copy"]
    assert [key for key, value in dict(table.changelog).items() if value] == [b"head"]


def test_cases_are_listed_newest_first_and_a_listing_resumes(tmp_path):
    table = Ledger(tmp_path)
    flagged = [verdict(n, "ab"[n % 2], NOW, ["insult"], judged_at=NOW + n) for n in range(6)]
    table.count([*flagged, correction("4", "a", False, NOW), correction("2", "a", True, NOW)])

    def listed(*filters, **more):
        return "".join(case.verdict.message_id for case in table.cases(*filters, **more))

    assert (listed(), listed("a"), listed(limit=2)) == ("543210", "420", "54")
    assert (listed(state="overturned"), listed("a", "confirmed")) == ("4", "2")
    assert listed(before=table.cases(limit=2)[-1].cursor) == "3210"


def test_a_case_returns_its_verdict_whole_less_the_lines_of_an_erased_player(tmp_path):
    line = {"message_id": "7", "team": "red", "channel": None, "text": "🙂\0"}
    context = [line | {"player_id": name, "sent_at": NOW - n % 2} for n, name in enumerate("abcab")]
    table, said = Ledger(tmp_path), verdict(1, "a", NOW, ["insult"], context=context)
    table.count([said])
    assert msgspec.to_builtins(table.cases()[0].verdict) == said

    table.count([erasure("b", NOW), {**said, "message_id": "2"}])
    assert not table.shard.has_erased("b", NOW)
    table.purge()

    assert table.shard.has_erased("b", NOW)
    for case in table.cases():
        assert msgspec.to_builtins(case.verdict.evidence.context) == [context[n] for n in (0, 2, 3)]


def test_danger_leads_the_queue_until_it_is_decided(tmp_path):
    ledger = Ledger(tmp_path)
    reasons = ["self_harm", "grooming", "threat", "hate", "possible_threat", "possible_hate"]
    ledger.count(
        verdict(str(n), "a", NOW, [], review=True, reasons=[reason], judged_at=NOW + n)
        for n, reason in enumerate(reasons)
    )

    def paged(**query):
        found, before = "", None
        while page := ledger.cases(before=before, limit=1, **query):
            found, before = found + page[0].verdict.message_id, page[0].cursor
        return found

    assert paged(state="pending", by_urgency=True) == "102435"
    assert paged(state="pending") == paged() == "543210"
    ledger.count([correction("1", "a", False, NOW)])
    assert paged(state="pending", by_urgency=True) == "02435"


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({"category": "threat"}, "531"),
        ({"game": "go"}, "30"),
        ({"game": ""}, "52"),
        ({"game": "go", "category": "threat"}, "3"),
        ({"match_id": "m1", "category": "insult"}, "4"),
        ({"match_id": "m1", "game": "chess", "player_id": "a"}, "4"),
        ({"message_id": "2"}, "2"),
        ({"message_id": "2", "state": "pending"}, ""),
    ],
    ids=str,
)
def test_cases_are_found_by_any_filters(tmp_path, wanted, found):
    ledger, games = Ledger(tmp_path), ["go", "chess", None]
    for n in range(6):
        ids = {"game": games[n % 3], "match_id": f"m{n // 3}", "judged_at": NOW + n}
        ledger.count([verdict(n, "a", NOW, [("insult", "threat")[n % 2]], **ids)])
    assert "".join(case.verdict.message_id for case in ledger.cases(**wanted)) == found


def test_an_edit_counts_once_as_its_worst_version_and_reaches_moderators(tmp_path):
    ledger = Ledger(tmp_path)

    def after(*records):
        ledger.count(records)
        (case,) = ledger.cases()
        counts = ledger.counts(NOW)["a"]
        assert counts["messages"] == 1
        return case.verdict.evidence.text, case.state, counts["categories"]

    def version(revision, offence, **fields):
        offences = [offence] if offence else []
        return verdict(1, "a", NOW, offences, revision=revision, text=f"v{revision}", **fields)

    assert after(version(1, None), version(2, "insult")) == ("v2", "unreviewed", {"insult": 1})
    # The same texts, as another model judges them.
    assert after(version(1, "threat"), version(2, "threat")) == ("v2", "unreviewed", {"insult": 1})
    assert after(correction("1", "a", False, NOW)) == ("v2", "overturned", {})
    assert after(version(3, "threat")) == ("v3", "pending", {"threat": 1})
    assert after(correction("1", "a", True, NOW + 1)) == ("v3", "confirmed", {"threat": 1})
    assert after(version(4, None, review=True), version(5, None)) == (
        "v3",
        "pending",
        {"threat": 1},
    )
    assert [each.text for each in ledger.cases()[0].versions] == ["v2", "v4"]


def test_a_case_keeps_every_decision_until_its_player_is_erased(tmp_path):
    ledger, times = Ledger(tmp_path), [*range(1, 40), 0]
    ledger.count([verdict(1, "a", NOW, ["insult"])])
    ledger.count(correction("1", "a", bool(n % 2), NOW + n) for n in times)

    (case,) = ledger.cases()
    assert [each.corrected_at - NOW for each in (*case.history, case.correction)] == sorted(times)
    ledger.count([erasure("a", NOW)])
    ledger.purge()
    assert [key[:4] for key, _ in ledger.shard.disk.under(b"") if key < b"~"] == [b"eras", b"head"]


def test_a_correction_before_its_verdict_counts_in_neither_fold(tmp_path):
    records = [correction("1", "a", False, NOW), verdict("1", "a", NOW, ["insult"])]
    ledger = Ledger(tmp_path)
    ledger.count(records)
    assert ledger.counts(NOW) == counts_of(Recount(records).propensities(NOW, 0))
