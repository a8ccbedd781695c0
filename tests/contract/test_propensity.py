import pytest

from stream_app.contract.propensity import HOUR_MS, Counts, lower_bound, propensity_of, window


@pytest.mark.parametrize(
    ("toxic", "messages", "expected"), [(0, 10, 0), (1, 1, 0.2065), (40, 200, 0.1505)]
)
def test_wilson_lower_bound(toxic, messages, expected):
    assert lower_bound(toxic, messages) == pytest.approx(expected, abs=1e-4)


def test_the_window_is_a_week_of_whole_hours_with_the_current_one():
    assert window(1000 * HOUR_MS) == window(1001 * HOUR_MS - 1) == range(833, 1001)


def test_unassessed_messages_leave_the_propensity_null():
    counts = Counts()
    counts.count(assessed=False, toxic=False, offences=[])
    found = propensity_of("p", counts, 0, 0)
    assert (found["messages"], found["unassessed"], found["propensity"]) == (0, 1, None)
