"""The fuzzers' targets, on seeded changes to their first inputs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.fuzz import SEEDS, TARGETS


@pytest.mark.parametrize("name", TARGETS)
@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.data())
def test_a_parser_keeps_its_promises_on_damaged_input(name, data):
    text = data.draw(st.sampled_from(SEEDS[TARGETS[name]]))
    pieces = st.text(max_size=4) | st.text(sorted(set(text)), max_size=8)
    places = st.integers(0, len(text))
    for start, cut, piece in data.draw(
        st.lists(st.tuples(places, st.integers(0, 5), pieces), max_size=4)
    ):
        text = text[:start] + piece + text[start + cut :]
    TARGETS[name](text)
