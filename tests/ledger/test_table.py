"""The ledger's table on RocksDB, without a broker."""

import tempfile
from pathlib import Path

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.contract.propensity import HOUR_MS, KEPT_WEEKS, WEEK_HOURS, propensity_of, window
from stream_app.contract.verdicts import VerdictRecord
from stream_app.kafka.disk import STEP
from stream_app.ledger import players as players_module
from stream_app.ledger.fold import fold
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.recount import Recount
from tests.support import memory_worker
from tests.support.cluster import counts_of
from tests.support.tables import Table

NOW = 1_767_225_600_000 + 5 * HOUR_MS
WEEK_MS = WEEK_HOURS * HOUR_MS


def verdict(message_id, player_id, sent_at, offences, assessed=True, game=None, **fields):
    fields = {"sent_at": sent_at, "judged_at": NOW, "offences": offences, "game": game} | fields
    toxic = bool(offences)
    return memory_worker.verdict(player_id, message_id, toxic, assessed=assessed or toxic, **fields)


def correction(message_id, player_id, toxic, corrected_at):
    return {
        **{"kind": "correction", "moderator": "kim", "note": None, "schema_version": 1},
        **{"message_id": message_id, "match_id": "match", "player_id": player_id, "game": None},
        **{"toxic": toxic, "corrected_at": corrected_at},
    }


def erasure(player_id, erased_at):
    return {"kind": "erasure", "player_id": player_id, "erased_at": erased_at, "schema_version": 1}


class Ledger(Table):
    def __init__(self, folder, changelog=()):
        super().__init__(PlayerShard(Path(folder), 1), changelog)

    def count(self, records, *, lost=False):
        for record in records:
            position = self.shard.positions.get("verdicts", 0)
            fold(self.shard, msgspec.convert(record, VerdictRecord), position)
            self.shard.positions["verdicts"] = position + 1
        if lost:
            self.shard.begin_write()
            self.shard.take_over()
        else:
            self.write()

    def counts(self, until):
        players = [player for step in self.shard.all_counts(window(until)) for player in step]
        assert all(self.shard.counts(name, window(until)) == counts for name, counts in players)
        return counts_of(propensity_of(name, counts, until, 0) for name, counts in players)

    def cases(self, player_id=None, state=None, before=None, limit=99):
        return self.shard.cases(player_id, state, before, limit)


messages, players = st.sampled_from("123456"), st.sampled_from(["a", "b", "a/b"])
stamps = st.sampled_from([NOW, NOW - 1, NOW - WEEK_MS, NOW - WEEK_MS + HOUR_MS, NOW + 99 * WEEK_MS])
offences = st.lists(st.sampled_from(["insult", "threat"]), unique=True)
games = st.sampled_from([None, None, "go"])
verdicts = st.builds(verdict, messages, players, stamps, offences, st.booleans(), games)
corrections = st.builds(correction, messages, players, st.booleans(), st.integers(NOW, NOW + 2))
erasures = st.builds(erasure, players, st.sampled_from([NOW - WEEK_MS, NOW - 1, NOW]))


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(
    st.lists(verdicts | verdicts | erasures, max_size=30),
    st.lists(corrections | corrections | erasures, max_size=8),
    st.data(),
)
def test_any_batching_and_loss_of_transactions_equals_a_recount(judged, corrected, data):
    records = judged + corrected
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
    table.count(old)
    table.count([verdict("newer", "b", NOW + WEEK_MS, [], judged_at=NOW + WEEK_MS)])

    def sweep(now):
        table.run(table.shard.expiry_steps(now, owned=True))

    sweep(NOW + KEPT_WEEKS * WEEK_MS)
    assert len(table.cases(limit=999)) == table.counts(NOW)["a"]["messages"] == 2 * STEP
    sweep(NOW + KEPT_WEEKS * WEEK_MS + 24 * HOUR_MS)
    assert (table.cases(), table.counts(NOW), list(table.counts(NOW + WEEK_MS))) == ([], {}, ["b"])
    table.count(old[:1])
    assert table.counts(NOW)["a"]["messages"] == 1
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


def test_grooming_leads_the_queue_until_it_is_decided(tmp_path):
    ledger = Ledger(tmp_path)
    reasons = ["hate", "grooming", "hate", "hate"]
    ledger.count(
        verdict(str(n), "a", NOW, [], review=True, reasons=[reason], judged_at=NOW + n)
        for n, reason in enumerate(reasons)
    )

    def listed(**query):
        return "".join(case.verdict.message_id for case in ledger.cases(**query))

    assert listed(state="pending") == "1320"
    assert listed(state="pending", before=ledger.cases(state="pending")[0].cursor) == "320"
    assert listed() == "3210"
    ledger.count([correction("1", "a", False, NOW)])
    assert listed(state="pending") == "320"


def test_a_correction_before_its_verdict_counts_in_neither_fold(tmp_path):
    records = [correction("1", "a", False, NOW), verdict("1", "a", NOW, ["insult"])]
    ledger = Ledger(tmp_path)
    ledger.count(records)
    assert ledger.counts(NOW) == counts_of(Recount(records).propensities(NOW, 0))
