import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.contract.events import (
    MAX_ID,
    MAX_TEXT,
    Event,
    InvalidEventError,
    digest,
    fingerprint,
    parse_event,
)

NEW_YEAR = 1_767_225_600_000
FIELDS = {"message_id": "1", "match_id": "m", "player_id": "p", "text": "hi", "sent_at": NEW_YEAR}
seeded = settings(derandomize=True, deadline=None, database=None)

ids = st.text(min_size=1, max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def parse(**fields):
    return parse_event(json.dumps({**FIELDS, **fields}))


@pytest.mark.parametrize(
    "sent_at",
    [
        NEW_YEAR,
        NEW_YEAR // 1000,
        NEW_YEAR / 1000,
        str(NEW_YEAR),
        "2026-01-01T00:00:00Z",
        "2026-01-01t03:00:00.000000001+03:00",
    ],
)
def test_spellings_of_one_time(sent_at):
    assert parse(sent_at=sent_at).sent_at == NEW_YEAR


@pytest.mark.parametrize(
    "sent_at",
    [0, -1, 1005.1, True, None, NEW_YEAR * 1000, "2026-01-01T00:00:00", "2026-13-01T00:00:00Z"],
)
def test_a_time_that_could_be_misfiled_is_refused(sent_at):
    with pytest.raises(InvalidEventError, match="sent_at"):
        parse(sent_at=sent_at)


def test_an_integer_id_is_its_exact_decimal_string():
    event = parse(player_id=76561198000000001, match_id=2**70, team=0)
    assert (event.player_id, event.match_id, event.team) == ("76561198000000001", str(2**70), "0")


def test_limits_count_code_points():
    assert len(parse(text="😀" * MAX_TEXT, match_id="😀" * MAX_ID).text) == MAX_TEXT
    with pytest.raises(InvalidEventError, match="text: String should have at most"):
        parse(text="a" * (MAX_TEXT + 1))


@seeded
@given(ids, ids, st.text(), st.booleans())
def test_valid_fields_come_through_unchanged(match_id, player_id, text, escaped):
    fields = {**FIELDS, "match_id": match_id, "player_id": player_id, "text": text}
    event = parse_event(json.dumps({**fields, "extra": [1]}, ensure_ascii=escaped).encode())
    assert event == Event(**fields)


@seeded
@given(st.sampled_from([*FIELDS, "team", "channel", "game"]), any_json)
def test_any_value_gives_an_event_that_can_be_forwarded_or_a_cause(field, value):
    try:
        event = parse(**{field: value})
    except InvalidEventError as error:
        assert str(error).startswith((field, "Invalid JSON"))
    else:
        assert parse_event(msgspec.json.encode(event)) == event


@seeded
@given(
    st.sampled_from([*FIELDS, "team", "channel", "game"]),
    st.text(max_size=3)
    | st.integers(0, 2**70)
    | st.sampled_from([None, True, "x" * (MAX_ID + 1), 1_767_225_600, 1_767_225_600_000.6, 10**15]),
)
def test_the_quick_way_for_plain_json_changes_no_outcome(field, value):
    def outcome(record):
        try:
            return parse_event(record)
        except InvalidEventError:
            return None

    fields = {**FIELDS, field: value}
    assert outcome(json.dumps(fields).encode()) == outcome(fields)


@seeded
@given(st.integers(0, 90), st.binary(min_size=1, max_size=4))
def test_damaged_bytes_raise_nothing_else(at, damage):
    record = json.dumps(FIELDS).encode()
    try:
        event = parse_event(record[:at] + damage + record[at:])
    except InvalidEventError as error:
        assert str(error)
    else:
        assert parse_event(msgspec.json.encode(event)) == event


def test_ids_that_run_together_name_different_messages():
    parts = ["a", "1", "a1", "1:", "1:a", ":", "0:a"]
    names = [(g, m, p, i) for g in [None, *parts] for m in parts for p in parts for i in parts]
    assert len({fingerprint(*name) for name in names}) == len(names)


def test_digests_never_change():
    assert digest("p").hex() == "e0a026604a43e43e0d0379c458b49a1a"
    assert fingerprint("g", "m", "p", "1").hex() == "159fc3b73131c4d5"
