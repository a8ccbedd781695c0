"""The lines are model-written, and their details are invented."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.text.links import is_imitation, links_in
from stream_app.text.personal.finding import may_be_personal, personal_spans


@pytest.mark.parametrize(
    "line",
    [
        "its [(202) 555-0143] after six",
        "[+49 151 23456789]",
        "[07700 900461] is mine",
        "whatsapp [2 0 2 5 5 5 0 1 4 3]",
        "ring [two oh two triple five oh one four three]",
        "мой номер [8 912 345 67 89]",
        "電話[０９０１２３４５６７８]",
        "İİİ mail [Kit.Owl+x@mail.example] pls",
        "[kitowl dot nine at gmail dot com]",
        "[kitowl (at) post (dot) de]",
        "[kitowl @ g m a i l]",
        "use [4111 1111 1111 1111] for it",
        "send it to [DE89 3704 0044 0532 0130 00] thanks",
        "[219-09-9999]",
        "[446852002210060500]",
        "[390.533.447-05]",
        "my passport is X[4481920]",
        "my password is [tulip77]",
        "пароль: [Qwerty19]",
        "come to [41 Fenwick Road] tomorrow",
        "ich wohne in der [Lindenstraße 12]",
        "my house is [7 Ashcombe Close]",
        "i live at [forty two fenwick road]",
        "[+33 6 12 34 56 78] if the server dies",
        "your ip is [203.0.113.9] lol",
    ],
)
def test_what_is_found(line):
    text = line.replace("[", "").replace("]", "")
    found = {at for start, end in personal_spans(text) for at in range(start, end)}
    assert may_be_personal(text)
    assert found == set(range(line.index("["), line.index("]") - 1))


@pytest.mark.parametrize(
    "text",
    [
        "portal at -1204 64 3380",
        "x 2125 y 70 z 5550",
        "seed is 4111111111111111",
        "match 7012345678",
        "7012345678",
        "steam id 76561198012345678",
        "selling for 1,250,000,000",
        "it ended 13-11 16-14 13-9",
        "one two three four five six seven eight nine",
        "call me when you have 15000000 gold",
        "join 203.0.113.9:27015",
        "patch on 2026-03-04 18",
        "the lobby password is tulip77",
        "my password is wrong",
        "my battle pass is lvl100",
        "2 go mid lane",
        "i live at 120 64 in the desert biome",
        "look at gmail",
        "@kitowl go top",
    ],
)
def test_what_is_left_alone(text):
    assert personal_spans(text) == ()


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(st.sampled_from([*"0159٣²@.-(+İ \n", "five", " at ", "gmail", "call ", "pw:", " rd"]))
)
def test_spans_lie_within_any_text(parts):
    text = "".join(parts)
    for start, end, *_ in (*personal_spans(text), *links_in(text)):
        assert 0 <= start < end <= len(text)


def test_look_alike_domains():
    fakes = [
        "dlscord.example",
        "stearncommunity.example",
        "roblox.com.example",
        "free-robux.example",
    ]
    honest = ["cdn.discordapp.com", "minecraft.fandom.com", "fortnitetracker.com", "steamdb.info"]
    assert list(map(is_imitation, fakes + honest)) == [True] * 4 + [False] * 4
