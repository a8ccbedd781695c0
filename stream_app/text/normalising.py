"""Chat as a reader sees it, with disguises undone. Time is linear in the text."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from stream_app.text import flipping
from stream_app.text.lexicon import category_of, is_known
from stream_app.text.markup import EMPHASIS, MARKUP, without_emphasis, without_markup
from stream_app.text.spelling import GAP, plain_character, plain_word, word_breaks


class Word(NamedTuple):
    """A normalised word, emoji or sign, and its code points in the original, end exclusive."""

    text: str
    start: int
    end: int


def normalise(text: str) -> str:
    """What models read: lower case, single spaces, no markup and no disguises."""
    lower = text.lower()
    if _is_ordinary(lower):
        return lower.rstrip()
    return " ".join(_undisguise(text, None).split())


def words(text: str) -> list[Word]:
    """The words of `normalise(text)`, in order, each with its place in `text`."""
    if _is_ordinary(lower := text.lower()):
        return [Word(word[0], *word.span()) for word in _ORDINARY_WORD.finditer(lower)]
    return list(_placed_words(text))


# A line's words are asked for by several rules in a row.
@lru_cache(maxsize=4)
def _placed_words(text: str) -> list[Word]:
    spans = [(index, index + 1) for index in range(len(text))]
    return [
        Word(word[0], spans[word.start()][0], spans[word.end() - 1][1])
        for word in _WORD.finditer(_undisguise(text, spans))
    ]


def split(normalised: str) -> list[str]:
    """The texts of `words`, from a line that is already normalised."""
    found: list[str] = (_ORDINARY_WORD if normalised.isascii() else _WORD).findall(normalised)
    return found


def _is_ordinary(lower: str) -> bool:
    """Most lines are words of one alphabet, which no step would change."""
    return bool(_ORDINARY.fullmatch(lower)) and not (
        _SUSPECT.search(lower) or _CUT.search(lower) or flipping.BACKWARDS.search(lower)
    )


# In scripts that are written without spaces, each character stands for a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
_IN_WORD = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_WORD = regex.compile(rf"(?V1){_IN_WORD}[{_IN_WORD}\p{{M}}]*|\p{{Regional_Indicator}}{{2}}|\S")
_ORDINARY_WORD = re.compile(r"[a-zа-яё0-9]+|\S")
_ORDINARY = re.compile(r"(?:(?:[a-z']++|[а-яё]++|[0-9]++|:?)[.,?!)]{0,3}+(?: |\Z))*+")
_SUSPECT = re.compile(r"(.)\1(?:\1|(.)\2)|  |^ |\b\w\W+\w\W+\w\b")

# Only words whose pieces mean nothing apart: `use less` and `who re` are not disguises.
_CUT_WORDS = (
    *("idiot", "moron", "loser", "stupid", "retard", "imbecile", "bastard", "noob", "trash"),
    *("fucking", "fucker", "fuck", "bitch", "asshole", "cunt", "faggot", "nigger"),
    *("идиот", "дебил", "мудак", "пидор", "мразь"),
)
_TWINS = {"i": "[il]", "l": "[li]", "m": "(?:m|rn)"}
_CUT = re.compile(
    rf"(?<![\w'’])(?=[{''.join(word[0] for word in _CUT_WORDS)}])(?!{'|'.join(_CUT_WORDS)})(?:"
    + "|".join(f"({' ?'.join(_TWINS.get(each, each) for each in word)})" for word in _CUT_WORDS)
    + r")(?=(?:s|ed|ы)?\b)"
)

_REGIONS = (
    "a[cdefgilmoqrstuwxz]|b[abd-jl-oq-tvwyz]|c[acdf-ik-ru-z]|d[egjkmoz]|e[aceghr-u]|f[ijkmor]|"
    "g[abd-ilmnp-uwy]|h[kmnrtu]|i[cdel-oq-t]|j[emop]|k[eghimnprwyz]|l[abcikr-vy]|m[ac-hk-z]|"
    "n[acefgilopruz]|om|p[ae-hk-nrstwy]|qa|r[eosuw]|s[a-eg-orstvxyz]|t[acdfghj-ortvwz]|"
    "u[agmnsyz]|v[aceginu]|w[fs]|xk|y[et]|z[amw]"
)
_FLAGS = re.compile(f"(?:{_REGIONS})+")
_ALONE = r"[^\W_]|[@$]"


def _flags_or_letters(found: re.Match[str]) -> str:
    letters = "".join(chr(ord(each) - ord("🇦") + ord("a")) for each in found[0])
    return found[0] if _FLAGS.fullmatch(letters) else letters


def _right_to_left(found: re.Match[str]) -> str:
    shown = found[1][::-1]
    return shown if any(map(category_of, split(shown.lower()))) else found[0]


def _across_gaps(found: re.Match[str]) -> str:
    """Something invisible stands between words, or inside one."""
    parts = [part for part in found[0].split(GAP) if part]
    apart = all(map(is_known, parts)) or sum(len(part) > 2 for part in filter(is_known, parts)) > 1
    return found[0].replace(GAP, " ") if apart and not is_known("".join(parts)) else found[0]


def _without_marks(found: re.Match[str]) -> str:
    """An accent that makes a letter stays. Strokes and heaps of marks go."""
    composed = unicodedata.normalize("NFC", found[0])
    return composed if len(composed) == 1 and found[1] else found[1]


def _joined_letters(found: re.Match[str]) -> str:
    run = found[0]
    places = [letter.start() for letter in re.finditer(_ALONE, run)]
    letters = "".join(run[place] for place in places)
    if sum(map(str.isalpha, letters)) < 2:
        return run
    if is_known(plain_word(letters)):
        breaks = [len(letters)]
    elif len(letters) < 4 or not letters.isalpha():
        return run
    else:
        # A wider gap than the usual one, or a space among dots, ends a word.
        gaps = [(run[a + 1 : b].count(" "), b - a) for a, b in pairwise(places)]
        narrowest = min(gaps)
        ends = [0, *(at for at, gap in enumerate(gaps, 1) if gap > narrowest), len(letters)]
        breaks = [a + at for a, b in pairwise(ends) for at in word_breaks(letters[a:b])]
    joined = [GAP] * len(run)
    for place in places:
        joined[place] = run[place]
    for at in breaks[:-1]:
        joined[places[at] - 1] = " "
    return "".join(joined)


def _joined_pieces(found: re.Match[str]) -> str:
    pieces = re.findall(r"[^\W_]+", found[0])
    whole = plain_word("".join(pieces))
    meant = len(whole) > 3 and category_of(whole) and not all(map(is_known, pieces))
    return whole if meant and not is_known(plain_word(found[0])) else found[0]


def _signs_as_letters(found: re.Match[str]) -> str:
    """Signs at a word's edge, as in `$hit` and `a$$`, are punctuation unless they make a word."""
    whole = plain_word(found[0])
    return whole if category_of(whole) and not category_of(found[0].strip(_SIGNS)) else found[0]


class _Step(NamedTuple):
    """A rewrite. Where it keeps the length, each character keeps its own place in the original."""

    pattern: re.Pattern[str]
    rewrite: Callable[[re.Match[str]], str]
    closes_gaps: bool = False


_MARKS = "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
_SIGNS = r"@$!|+*#€£¢¡"
_SPELLED = rf"[^\W_]++(?:[{_SIGNS}]{{1,8}}+[^\W_]++)*+"
_LETTER = rf"(?:{_ALONE})(?![^\W_]|[@$]|['’]\w)"
_STEPS = (
    _Step(re.compile("\u202e([^\u202c\u202e]+)"), _right_to_left),
    _Step(re.compile("[🇦-🇿]+"), _flags_or_letters),
    _Step(flipping.UPSIDE_DOWN, flipping.upright),
    _Step(re.compile("[A-ZА-ЯЁ]+"), lambda found: found[0].lower()),
    _Step(re.compile("[^ -~а-яё]"), lambda found: plain_character(found[0])),
    _Step(MARKUP, without_markup),
    _Step(EMPHASIS, without_emphasis),
    _Step(flipping.PHRASE, flipping.forwards),
    _Step(re.compile(rf"\b\w++(?:{GAP}++\w++)++"), _across_gaps, closes_gaps=True),
    _Step(re.compile(f"([^{_MARKS}]?)[{_MARKS}]+"), _without_marks),
    _Step(
        re.compile(
            rf"(?<![^\W_])(?<![@$])(?<!\w['’]){_LETTER}(?:(?:[^\w@$]|_){{1,5}}+{_LETTER}){{2,}}"
        ),
        _joined_letters,
        closes_gaps=True,
    ),
    _Step(re.compile(r"(?<![^\W_])[^\W_]++(?:(?:[^\w\s'’]|_){1,3}+[^\W_]++)++"), _joined_pieces),
    _Step(re.compile(rf"(?:[@$!|]{{1,3}}(?=\w))?{_SPELLED}(?:[@$*+]{{1,8}})?"), _signs_as_letters),
    _Step(re.compile(_SPELLED), lambda found: plain_word(found[0])),
    _Step(re.compile(r"(?<=[^\W\d_])_{1,3}(?=[^\W\d_])"), lambda found: " " * len(found[0])),
    _Step(_CUT, lambda found: _CUT_WORDS[(found.lastindex or 0) - 1]),
    _Step(re.compile(r"([^\w\s🇦-🇿]|_)\1{3,}"), lambda found: found[1] * 3),
)


def _undisguise(text: str, spans: list[tuple[int, int]] | None) -> str:
    """Run every step. `spans`, if given, is kept as each character's place in the original."""
    for pattern, rewrite, closes_gaps in _STEPS:
        text = (
            pattern.sub(rewrite, text) if spans is None else _traced(text, pattern, rewrite, spans)
        )
        if closes_gaps and GAP in text:
            if spans is not None:
                spans[:] = [span for span, each in zip(spans, text, strict=True) if each != GAP]
            text = text.replace(GAP, "")
    return text


def _traced(
    text: str,
    pattern: re.Pattern[str],
    rewrite: Callable[[re.Match[str]], str],
    spans: list[tuple[int, int]],
) -> str:
    moved: list[tuple[int, int]] = []
    done = 0

    def trace(found: re.Match[str]) -> str:
        nonlocal done
        new, (start, end) = rewrite(found), found.span()
        if len(new) != end - start:
            moved.extend(spans[done:start])
            moved.extend([(spans[start][0], spans[end - 1][1])] * len(new))
            done = end
        return new

    text = pattern.sub(trace, text)
    spans[:done] = moved
    return text
