"""The tables' rules on RocksDB, without a broker."""

import json
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.contract.events import digest, match_key
from stream_app.contract.propensity import HOUR_MS, KEPT_WEEKS, WEEK_HOURS, propensity_of, window
from stream_app.contract.utterances import Line
from stream_app.judging.contexts import ContextShard, LineRow
from stream_app.judging.parcels import unpack
from stream_app.kafka.shard import FORMAT_VERSION, STEP, encode
from stream_app.ledger.count import count_correction, count_verdict
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.recount import Recount
from tests.support.cluster import counts_of

NOW = 1_767_225_600_000
WEEK_MS = WEEK_HOURS * HOUR_MS
STORED = Path(__file__).parent / "stored"


def verdict(message_id, player_id, sent_at, offences, assessed=True):
    return {
        "kind": "verdict",
        **{"message_id": message_id, "match_id": "m", "player_id": player_id, "game": None},
        **{"sent_at": sent_at, "judged_at": NOW, "assessed": assessed or bool(offences)},
        **{"toxic": bool(offences), "offences": offences, "review": False},
    }


def correction(message_id, player_id, toxic, corrected_at):
    return {
        "kind": "correction",
        **{"message_id": message_id, "match_id": "m", "player_id": player_id, "game": None},
        **{"toxic": toxic, "corrected_at": corrected_at},
    }


class Table:
    """A shard, and the changelog that its writes would make."""

    def __init__(self, folder):
        self.shard = PlayerShard(Path(folder))
        self.changelog = []

    def write(self, changes):
        self.changelog += encode(changes).items()
        self.shard.apply(changes, encode(changes), len(self.changelog))

    def count(self, records, *, crash_after=None):
        changes = {}
        for record in records:
            fold = count_verdict if record["kind"] == "verdict" else count_correction
            fold(self.shard, changes, record)
        self.write(dict(list(changes.items())[:crash_after]))

    def counts(self, until):
        players = [player for step in self.shard.all_counts(window(until)) for player in step]
        assert all(self.shard.counts(name, window(until)) == counts for name, counts in players)
        return counts_of(propensity_of(name, counts, until, 0) for name, counts in players)


def restore(shard, changelog):
    stored = dict(changelog)
    shard.apply({key: shard.decode(key, value) for key, value in stored.items()}, stored, 0)
    return shard


messages, players = st.sampled_from("123456"), st.sampled_from(["a", "b", "a/b"])
stamps = st.sampled_from([NOW, NOW - 1, NOW - WEEK_MS, NOW - WEEK_MS + HOUR_MS, NOW + 99 * WEEK_MS])
offences = st.lists(st.sampled_from(["insult", "threat"]), unique=True)
verdicts = st.builds(verdict, messages, players, stamps, offences, st.booleans())
corrections = st.builds(correction, messages, players, st.booleans(), st.integers(NOW, NOW + 2))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(verdicts, max_size=25), st.lists(corrections, max_size=8), st.data())
def test_any_batching_crash_and_replay_equals_a_recount(judged, corrected, data):
    records = judged + corrected
    with tempfile.TemporaryDirectory() as live, tempfile.TemporaryDirectory() as fresh:
        table, done = Table(live), 0
        for _ in range(3):
            start = data.draw(st.integers(0, done))
            end = data.draw(st.integers(start, len(records)))
            crash_after = data.draw(st.none() | st.integers(0, 6))
            table.count(records[start:end], crash_after=crash_after)
            done = end if crash_after is None else start
        table.count(records[done:])
        rebuilt = Table(fresh)
        restore(rebuilt.shard, table.changelog)

        for until in (NOW, NOW - WEEK_MS):
            expected = counts_of(Recount(records).propensities(until, 0))
            assert table.counts(until) == rebuilt.counts(until) == expected
        table.shard.close(), rebuilt.shard.close()


def test_a_scan_keeps_each_player_whole_across_its_steps(tmp_path):
    table, names = Table(tmp_path), [f"p{n}" for n in range(STEP // 50)]
    hours = range(WEEK_HOURS)
    table.count([verdict(str(h), name, NOW - h * HOUR_MS, []) for name in names for h in hours])
    assert {p: c["messages"] for p, c in table.counts(NOW).items()} == dict.fromkeys(names, 168)


def test_expiry_deletes_old_rows_from_the_changelog_and_every_index(tmp_path):
    table = Table(tmp_path)
    table.count([verdict(str(n), "a", NOW, ["insult"]) for n in range(2 * STEP)])
    table.count([{**verdict("newer", "b", NOW + WEEK_MS, []), "judged_at": NOW + WEEK_MS}])

    def sweep(now):
        for changes in table.shard.expiry_steps(now):
            table.write(changes)
        return sum(value is not None for value in dict(table.changelog).values())

    assert sweep(NOW + KEPT_WEEKS * WEEK_MS) == 4 * STEP + 1
    assert sweep(NOW + KEPT_WEEKS * WEEK_MS + HOUR_MS) == 1
    assert list(table.counts(NOW + WEEK_MS)) == ["b"]
    sweep(NOW + 2 * KEPT_WEEKS * WEEK_MS)
    assert [key for step in table.shard.steps(b"") for key, _ in step] == [b"~offset"]


def test_cases_are_listed_newest_first_and_a_listing_resumes(tmp_path):
    table = Table(tmp_path)
    flagged = [
        {**verdict(str(n), "ab"[n % 2], NOW, ["insult"]), "judged_at": NOW + n} for n in range(6)
    ]
    table.count([*flagged, correction("4", "a", False, NOW), correction("2", "a", True, NOW)])

    def listed(player_id=None, state=None, before=None, limit=9):
        cases = table.shard.cases(player_id, state, before, limit)
        return "".join(case["verdict"]["message_id"] for case in cases)

    assert (listed(), listed("a"), listed(limit=2)) == ("543210", "420", "54")
    assert (listed(state="overturned"), listed("a", "confirmed")) == ("4", "2")
    assert listed(before=table.shard.cases(None, None, None, 2)[-1]["cursor"]) == "3210"


def test_a_match_with_unwritten_lines_stays_in_the_cache(tmp_path):
    shard, line = ContextShard(tmp_path), Line("1", "p", NOW, None, None, "hi")
    for match in ("written", "unwritten"):
        shard.kept_lines(match, 0).append(line)

    shard.trim_cache(0, {b"key": LineRow(FORMAT_VERSION, NOW, "unwritten", 0, NOW, *line)})

    assert (shard.kept_lines("written", 1), shard.kept_lines("unwritten", 1)) == ([], [line])


def test_what_each_released_format_stored_opens_whole(tmp_path):
    """Each sample holds the topics that a worker of that format wrote for the same few lines."""
    for version in range(1, FORMAT_VERSION + 1):
        sample = json.loads((STORED / f"format-{version}.json").read_text())

        def opened(shard_type, name, sample=sample, version=version):
            changelog = [(key.encode(), value and value.encode()) for key, value in sample[name]]
            return restore(shard_type(tmp_path / f"{name}-{version}"), changelog)

        contexts = opened(ContextShard, "contexts-changelog")
        lines = contexts.kept_lines(digest(match_key("g", "m")), 2**60)
        assert [(line.player_id, line.team) for line in lines] == [
            ("a", "1"),
            ("b", "2"),
            ("b", "2"),
        ]
        table = opened(PlayerShard, "players-changelog")
        counts = table.counts("b", window(sample["until"]))
        assert (counts.messages, counts.toxic_messages, counts.categories["insult"]) == (2, 1, 1)
        overturned, standing = table.cases("b", None, None, 9)
        assert (overturned["state"], overturned["correction"]["moderator"]) == ("overturned", "mod")
        assert [line["text"] for line in standing["verdict"]["evidence"]["context"]] == ["hello"]
        assert list(table.erased) == list(contexts.erased) == [digest("gone")]
        parcels = [unpack(value) for _, value in sample["admitted"]]
        assert [event.message_id for parcel in parcels for event in parcel.events] == list("1234")
        assert parcels[-1].erasure["player_id"] == "gone"
