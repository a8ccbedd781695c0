"""Judging's table on RocksDB, without a broker."""

import json

import pytest

from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.utterances import Line
from stream_app.judging.contexts import ContextShard, LongRow, tail_key
from tests.support.tables import Table

NOW = 1_767_225_600_000
KEY = tail_key("game", "match")


def table_in(folder):
    return Table(ContextShard(folder, 1, 24 * HOUR_MS))


def line(player_id, sent_at=NOW):
    return Line("1", player_id, sent_at, None, None, "hi")


def test_a_tail_goes_after_two_hours_and_a_fingerprint_after_a_day(tmp_path):
    table = table_in(tmp_path)
    table.shard.keep_tail(KEY, [line("a")], 0, NOW)
    table.shard.remember([b"12345678"], 0, NOW)
    table.write()

    def left_after(hours):
        table.run(table.shard.expiry_steps(NOW + round(hours * HOUR_MS), owned=True))
        return bool(table.shard.lines(KEY)), b"12345678" in table.shard.seen

    assert list(map(left_after, (2, 2.1, 24, 25.1))) == [(1, 1), (0, 1), (0, 1), (0, 0)]


def test_an_erasure_hides_lines_at_once_and_spares_those_that_come_after_it(tmp_path):
    table, other = table_in(tmp_path), tail_key("game", "other")
    shard = table.shard
    for key in (KEY, other):
        shard.keep_tail(key, [line("gone", NOW + HOUR_MS), line("stays")], 1, NOW)
    shard.mark_erased("gone", NOW, 2)

    assert shard.lines(KEY) == [line("stays")]
    shard.keep_tail(KEY, [*shard.lines(KEY), line("gone", NOW + 1)], 3, NOW)
    table.write()
    table.purge()

    assert shard.lines(KEY) == [line("stays"), line("gone", NOW + 1)]
    assert shard.lines(other) == [line("stays")]


def test_an_erasure_reaches_a_waiting_long_line_however_it_is_stamped(tmp_path):
    shard = table_in(tmp_path).shard
    ids = {"message_id": "long", "match_id": "m", "player_id": "gone"}
    event = json.dumps(ids | {"text": "words", "sent_at": NOW + HOUR_MS}).encode()
    for offset in (1, 3):
        shard.defer(LongRow(None, event, [], None), offset, 0)
    shard.mark_erased("gone", NOW, 2)
    assert [shard.long_line(key).withheld for key in shard.waiting] == [True, False]


def test_what_was_never_written_is_forgotten_at_the_next_takeover(tmp_path):
    table = table_in(tmp_path)
    table.shard.remember([b"12345678"], 0, NOW)
    table.write()
    table.shard.remember([b"87654321"], 1, NOW)

    table.shard.take_over()

    assert b"12345678" in table.shard.seen and b"87654321" not in table.shard.seen


@pytest.mark.parametrize("hours", [0, 26])
def test_a_standby_that_has_warmed_up_takes_over_with_what_came_since(tmp_path, hours):
    owner, standby = table_in(tmp_path / "owner"), ContextShard(tmp_path / "standby", 1, 1)
    owner.shard.remember([b"12345678"], 0, NOW)
    owner.write()
    standby.restore(dict(owner.changelog), (read := len(owner.changelog)) - 1)
    standby.warm_up()
    warm, now = standby.seen, NOW + hours * HOUR_MS
    owner.run(owner.shard.expiry_steps(now, owned=True))
    owner.shard.remember([b"87654321"], 1, now)
    owner.write()

    standby.restore(dict(owner.changelog[read:]), len(owner.changelog) - 1)
    standby.take_over()

    assert b"87654321" in standby.seen
    assert (b"12345678" in standby.seen) == (standby.seen is warm) == (hours == 0)
