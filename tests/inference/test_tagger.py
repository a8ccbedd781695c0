"""The shipped tagger."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.contract.verdicts import Tag
from stream_app.inference.brar.tagger import load_tagger
from stream_app.inference.bundle import load_bundle


@pytest.fixture(scope="module")
def tagger():
    return load_tagger(load_bundle())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pudge,buy bkb!you idiot. gg", "Pudge/C bkb/D you/P idiot/T gg/S"),
        ("👨‍👩‍👧 İzmİr ﬁne idiot", "idiot/T"),
        ("ＩＤＩＯＴ", "ＩＤＩＯＴ/T"),
        ("an id\u200biot", "id\u200biot/T"),
        ("an i d i o t", "i d i o t/T"),
        ("ass hole", "ass/T hole/T"),
        ("<b>idiot</b>", "idiot/T"),
        ("dd :DD :D:D:D", "dd/S"),
        ("привет", ""),
        ("?!", ""),
        ("", ""),
    ],
)
def test_tags_point_into_the_original_text(tagger, text, expected):
    [tags] = tagger.tag([text])
    assert " ".join(f"{text[tag.start : tag.end]}/{tag.tag}" for tag in tags) == expected


def test_all_of_a_long_line_is_tagged(tagger):
    [tags] = tagger.tag(["okay " * 1999 + "idiot"])
    assert tags == [Tag(9995, 10_000, "T")]


PIECES = st.sampled_from(["idiot", "mid", "you", " ", "\u200b", "<b>", "İ"]) | st.text(max_size=3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(PIECES, max_size=12).map("".join), max_size=6))
def test_tags_are_in_order_and_independent_of_the_batch(tagger, texts):
    # Too long for the cache, which would answer the second call.
    texts = [text + " " * 50 for text in texts]
    together = tagger.tag(texts)
    assert together == [tagger.tag([text])[0] for text in texts]
    for text, tags in zip(texts, together, strict=True):
        edges = [0, *(edge for tag in tags for edge in (tag.start, tag.end)), len(text)]
        assert edges == sorted(edges)


def test_it_needs_nothing_of_the_train_extra():
    script = (
        "import sys; sys.modules.update(torch=None, gensim=None);"
        "from stream_app.inference import bundle;"
        "from stream_app.inference.brar import tagger;"
        "assert tagger.load_tagger(bundle.load_bundle()).tag(['idiot unheardof'])[0]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
