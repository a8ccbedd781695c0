from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.text.caching import cached_if_short
from stream_app.text.lexicon import category_of
from stream_app.text.normalising import normalise, split, words

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)

DISGUISES = [
    "MoRoN",
    "m o r o n",
    "m.o.r.o.n",
    "m - o - r - o - n",
    "m_o.r-o n",
    "m 0 r 0 n",
    "mo-ron",
    "mo ron",
    "rnoron",
    "m0r0n",
    "m*ron",
    "mooooroooon",
    "mmoorroonn",
    "mоrоn",
    "ΜΟrΟΝ",
    "ｍｏｒｏｎ",
    "𝐦𝐨𝐫𝐨𝐧",
    "ⓜⓞⓡⓞⓝ",
    "ᴍᴏʀᴏɴ",
    "🅼🅾🆁🅾🅽",
    "🇲🇴🇷🇴🇳",
    "🇲 🇴 🇷 🇴 🇳",
    "mörón",
    "m̷o̷r̷o̷n̷",
    "mo\u200br\u00ado\u2060n",
    "mo\x00ron",
    "mo<b></b>ron",
    "mo[color=#ff0000]ron",
    "mo^1r§co|cff00ff00n",
]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_disguise_reads_as_the_plain_word_and_keeps_its_place(disguise):
    text = f"😀 <i>what</i> {disguise}!"
    assert normalise(text) == "😀 what moron!"
    word = words(text)[2]
    assert (word.text, text[word.start : word.end]) == ("moron", disguise)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("you are a m o r o n", "you are a moron"),
        ("y o u  s u c k", "you suck"),
        ("y o u a r e t r a s h", "you are trash"),
        ("c l a s s i c", "classic"),
        ("you\u200bmoron", "you moron"),
        ("$hit a$$ sh!t f***", "shit ass shit fuck"),
        ("h4te w0men", "hate women"),
        ("дeбuл, д у р а к, 4мо", "дебил, дурак, чмо"),
        ("gooood luuuck", "good luck"),
        ("gg [SEPA] wp", "gg wp"),
        ("<color=red>go</color> [size=20]mid[/size] &cnow", "go mid now"),
        ("<color=moron>hi</color>", "moron hi"),
        ("[url=you moron]hi[/url]", "you moron hi"),
        ("you \u202enorom\u202c", "you moron"),
        ("&moron [b]itch f<u>ck [s]hit[/s]", "moron bitch fuck hit"),
        ("|cff0070dd|Hitem:12:0|h[Blade]|h|r", "[blade]"),
        ("b!tch @$$hole moron@home", "bitch asshole moron@home"),
        ("**go** ~~away~~ ||you|| _moron_ ***now***", "go away you moron now"),
        ("kill_all_orcs", "kill all orcs"),
        ("you are a uoɹoɯ", "you are a moron"),
        ("uoɹoɯ ɐ ǝɹɐ noʎ", "you are a moron"),
        ("norom a era uoy", "you are a moron"),
        ("you are a norom", "you are a moron"),
        ("كـــلب كَلْب", "كلب كلب"),
        ("<moron>", "<moron>"),
        ("и\u0306од", "йод"),
    ],
)
def test_plain_text(text, plain):
    assert normalise(text) == plain


@pytest.mark.parametrize(
    "text",
    [
        "455 gold, 45s left, 8008 hp, 5318008",
        "1v1 at 10:30, 2.5k mmr, $5, 2^3, 1 2 3",
        "ak47 m4a1 t34 amx30b a55",
        "🇺🇸🇩🇪 🇨🇺🇳🇱 👍🏽 <3 :) ^_^",
        "мой ёж всё съел, а я и не знал",
        "сор и роса",
        "mañana, não, größe, fromage râpé",
        "नमस्ते สวัสดี 你好 γεια σου مرحبا",
        "assess the looser pass",
        "q&a about r&b",
        "2*3*4, *yours, snake_1, @bob",
        "göt, bu dün oldu",
        "(╯°□°)╯ ┴─┴ no sun, no pub",
        "po4emu",
        "use less mana, this hit it's trash",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert normalise(text) == text


@pytest.mark.parametrize("word", ["class", "assassin", "scunthorpe", "себе", "рубля", "страхуй"])
def test_a_word_that_holds_an_offensive_one_is_harmless(word):
    assert category_of(word) is None


pieces = st.sampled_from(
    [*DISGUISES, *" .!*'@$<>[]^&aoi01яё\u200b\u0301\u202e\nİﬁ🇺🇸👍🏽", "<b>", "<color=", "[SEPA]"]
)
chat = st.lists(pieces | st.text(max_size=3), max_size=12).map("".join)
ordinary = st.text("aeiomn bяс01.,!?):'", max_size=16)


@seeded
@given(chat | ordinary)
def test_words_are_those_of_the_normalised_text_in_order_and_in_bounds(text):
    found = words(text)
    assert [word.text for word in found] == split(normalise(text))
    assert all(0 <= word.start < word.end <= len(text) for word in found)
    assert all(a.start <= b.start and a.end <= b.end for a, b in pairwise(found))


@seeded
@given(chat, st.sampled_from(DISGUISES), chat)
def test_offsets_cover_the_whole_word_whatever_surrounds_it(before, disguise, after):
    lead = f"{before}\u202c> then "
    text = f"{lead}{disguise} again <{after}"
    assert ("moron", len(lead), len(lead) + len(disguise)) in words(text)


def test_a_long_text_is_never_cached():
    calls = []
    length = cached_if_short(9, 3)(lambda text: calls.append(text) or len(text))
    assert [length(text) for text in ("abc", "abc", "abcd", "abcd")] == [3, 3, 4, 4]
    assert calls == ["abc", "abcd", "abcd"]
