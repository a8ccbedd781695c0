"""The plain spelling of one disguised character or word."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, product

import regex

from stream_app.text.caching import cached_if_short
from stream_app.text.lexicon import KNOWN_WORDS, LONGEST_WORD, category_of, is_known

# Stands for anything that takes no room on screen.
GAP = "\u200b"
_READINGS = 32


def _table(pairs: str) -> dict[str, str]:
    """Each entry is a character, then the letters that it may stand for."""
    return {entry[0]: entry[1:] for entry in pairs.split()}


_LEET = _table("0o 1il 3e 4a 5s 6gb 7t 8b 9g @a $s !i |il +t €e £l ¢c ¡i")
# Text is in lower case by now, so `н` is here for `Н`.
_TO_LATIN = _LEET | _table(
    "аa вb сc ԁd еe ёe ғf ԍg һh нh іi їi јj кk ӏli мm пn оo рp ԛq гr ѕs тt иu цu ѵv ԝw шw хx уy үy "
    "ьb яr αa βb ϲc εe ηnh ιi ίi κk μum νvn οo όo ρp τt υuy ωw χx γy ζz ςc σo ıi ɩi ɑa ɡg łl øo đd "
    "ħh ŧt ƒf ßb օo սu ոn հh ցg"
)
_TO_CYRILLIC = _table(
    "aа bвьб cс dд eе gд hн iи kк lл mм nп oо pр rг tт uи xх yу zз ëё 0о 3зе 4ча 6б 9я @а "
    "αа βв εе κк οо πп ρр τт χх γу λл δд іи"
)
# Arabic's vowel marks and its stretching stroke are left out as freely as they are put in.
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\p{Cs}\u0640\u064b-\u0652]"
)
_STYLED = re.compile(r"LATIN (?:CAPITAL |SMALL )?LETTER (?:SMALL CAPITAL )?([A-Z])$")
_LATIN = re.compile("[a-z]")
_RUSSIAN = re.compile("[а-яё]")
_STRETCH = re.compile(r"([^\W\d_])\1{2,}")
_REPEAT = re.compile(r"([^\W\d_])\1+")
# Beside a vowel, 4 is the ч of Russian in Latin letters.
_INNER_LEET = re.compile(
    r"(?=(?:[^a-z]*[a-z]){3})[a-z]+(?:(?:00|33|[0135@$]|(?<![aeiou])4(?![aeiou]))[a-z]+)+"
)
# 45s, 717k, a55: a quantity or a model number.
_NUMBER = re.compile(r"\d+[^\W\d]?|[^\W\d]\d{1,2}")
_STARRED = re.compile(r"[^\W\d_]+(?:[*#]+[^\W\d_]+)+|[^\W\d_]\*{3,}")
# Words of other languages that would be offensive without their accents.
_ACCENTED = frozenset(["râpé", "râpe", "rapé", "cúm", "cụm", "cùm", "cốc", "hôe", "höe", "cặn"])


@lru_cache(maxsize=8192)
def plain_character(character: str) -> str:
    """In lower case and without styling. A space for any blank, and `GAP` for the invisible."""
    if character.isspace() or character == "\u2800":
        return " "
    if _INVISIBLE.match(character):
        return GAP
    if styled := _STYLED.search(unicodedata.name(character, "")):
        return styled[1].lower()
    plain = unicodedata.normalize("NFKC", character)
    # Of the characters that expand, only ligatures are letters: ™ must not join its word.
    return (plain if len(plain) == 1 or "ﬀ" <= character <= "ﬆ" else character).lower()


@cached_if_short(16384, 2 * LONGEST_WORD)
def plain_word(word: str) -> str:
    """Undo look-alikes, digits for letters, accents, stars and stretching.

    A reading is taken when it is a known word. Otherwise only what no ordinary word or name does
    is undone, such as a change of alphabet halfway through.
    """
    if word in _ACCENTED or _NUMBER.fullmatch(word) or is_known(word):
        return word
    if not any(map(str.isalpha, word)):
        return word
    short = _STRETCH.sub(r"\1\1\1", word)
    if len(short) > 2 * LONGEST_WORD:
        return short
    forms = (form for reading in _readings(short) for form in _unstretched(reading))
    if known := list(filter(is_known, islice(forms, 3 * _READINGS))):
        # Turkish `göt` is not `got`. A longer word is rarely another language's by chance.
        accented = len(word) <= 3 and word.isalpha() and _unaccented(word) == known[0] != word
        return next(filter(category_of, known), word if accented else known[0])
    if _STARRED.fullmatch(word):
        starred = re.search(f"^{re.sub('[*#]', '.', word)}$", KNOWN_WORDS, re.MULTILINE)
        return starred[0] if starred else word
    if _INNER_LEET.fullmatch(short) and not any(map(category_of, re.split("[^a-z]", short))):
        short = next(_respelled(short, _LEET))
    elif _LATIN.search(short) and not short.isascii():
        short = _in_one_alphabet(short)
    # kkk, www and zzz are words of their own.
    return short if len(set(short)) == 1 else _STRETCH.sub(r"\1", short)


def _readings(word: str) -> Iterator[str]:
    yield word
    if word.isalpha() and (word.isascii() or len(word) < 3):
        return
    if russian := _is_mostly_russian(word):
        yield from _respelled(word, _TO_CYRILLIC)
    # A short Russian or Greek word can look like an English one by chance.
    if len(word) > 4 or _LATIN.search(word) or not re.fullmatch("[а-яёα-ωά-ώ]+", word):
        yield from _respelled(_unaccented(word), _TO_LATIN)
    if not russian:
        yield from _respelled(word, _TO_CYRILLIC)


def _is_mostly_russian(word: str) -> bool:
    return len(_RUSSIAN.findall(word)) >= max(1, len(_LATIN.findall(word)))


def _respelled(word: str, table: Mapping[str, str]) -> Iterator[str]:
    return map("".join, islice(product(*(table.get(each, each) for each in word)), _READINGS))


def _unstretched(word: str) -> Iterator[str]:
    """The word with each repeated letter once or twice."""
    # One double letter is ordinary spelling: `looser` and `assess` are not stretched.
    if not _STRETCH.search(word) and not re.search(r"(.)\1(.)\2", word):
        return iter([word])
    parts = _REPEAT.split(word)
    choices = [(part, part * 2) if index % 2 else (part,) for index, part in enumerate(parts)]
    return map("".join, islice(product(*choices), _READINGS))


def _in_one_alphabet(word: str) -> str:
    """Respell the letters of the rarer alphabet, if each has a twin in the other."""
    latin = "".join(_TO_LATIN.get(each, each)[0] if each > "ͯ" else each for each in word)
    russian = "".join(_TO_CYRILLIC.get(each, each)[0] if each.isalpha() else each for each in word)
    if _is_mostly_russian(word) and not _LATIN.search(russian):
        return russian
    return latin if latin.isascii() else word


def word_breaks(letters: str) -> list[int]:
    """Where the words end in letters that were typed apart, as in `u r a n o o b`."""
    # For each prefix: the letters that known words leave over, the words, and the last break.
    best = [(0, 0, 0)]
    for end in range(1, len(letters) + 1):
        options = [(best[-1][0] + 1, best[-1][1], -1)]
        for start in range(max(0, end - LONGEST_WORD), end):
            if is_known(letters[start:end]):
                options.append((best[start][0], best[start][1] + 1, start))
        best.append(min(options))
    breaks, end = {len(letters)}, len(letters)
    while end:
        start = best[end][2]
        # Among unknown letters a short word is likely an accident, as in `c l a s s i c`.
        if start >= 0 and (not best[-1][0] or end - start >= 5):
            breaks |= {start, end}
        end = start if start >= 0 else end - 1
    return sorted(breaks - {0})


@cached_if_short(16384, 2 * LONGEST_WORD)
def skeleton(word: str) -> str:
    """What all disguises of a word share, for words that the lexicon does not know."""
    if _NUMBER.fullmatch(word):
        return word
    return _REPEAT.sub(r"\1", next(_respelled(_unaccented(word), _TO_LATIN)).replace("l", "i"))


def is_disguised(typed: str, language: str | None) -> bool:
    """Whether a word is more than an ordinary spelling, in which `god` is not `good`.

    Outside English an accent is part of the spelling: Turkish `sık` is not `sik`.
    """
    word = typed.lower().replace("ё", "е")
    ordinary = "[a-z]+|[а-я]+" if language in (None, "en") else "[a-zß-öø-ɏḀ-ỿ]+|[а-яіїєґ]+"
    return bool(_STRETCH.search(word) or not re.fullmatch(ordinary, word))


def _unaccented(word: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
