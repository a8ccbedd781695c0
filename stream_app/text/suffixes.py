"""The endings that Korean and Turkish join to a word without making it another word."""

import re
from collections.abc import Iterator

_KOREAN = re.compile(
    "(?:들|님|놈|년|새끼)?"
    "(?:이|가|은|는|을|를|의|도|만|아|야|에|에게|에서|한테|와|과|랑|이랑|로|으로|처럼|보다|까지|부터|"
    "같은|같이|같네|같다|같아|이?(?:다|네|냐|니|야|지|고|라|라고|라서|란|면|구나|잖아|인데)|"
    "인가|임|인|입니다|이에요|예요|였다|이었다|요){0,3}"
)
_HANGUL = re.compile("[가-힣\u1100-\u11ff]")
# A noun's plural, its owner, its case and "to be", in that order.
_TURKISH = re.compile(
    "(?:l[ae]r)?"
    "(?:I?[mn](?:Iz)?|s?I)?"
    "(?:[yn]?[Iae]|n?[dt][ae]n?|n?In|y?l[ae])?"
    "(?:sIn(?:Iz)?|y?I[mz]|[dt]Ir|y?mI[şs])?".replace("[Iae]", "[ıiuüae]").replace("I", "[ıiuü]")
)
# A last consonant softens before a vowel.
_HARDENED = {"ğ": "k", "g": "k", "b": "p", "c": "ç", "d": "t"}
_LONGEST_ENDING = 16
_TURKISH_LETTER = re.compile("[ığşçöü]")


def is_korean(word: str) -> bool:
    return _HANGUL.search(word) is not None


def stems(word: str, language: str | None) -> Iterator[str]:
    """The word, and each word that it may be a form of."""
    yield word
    cuts = range(max(1, len(word) - _LONGEST_ENDING), len(word))
    if is_korean(word):
        yield from (word[:cut] for cut in cuts if _KOREAN.fullmatch(word, cut))
    elif language == "tr" or (language is None and _TURKISH_LETTER.search(word)):
        for cut in cuts:
            # "ama" means "but", whatever "am" means.
            if (cut > 2 or len(word) > 4) and _TURKISH.fullmatch(word, cut):
                yield word[:cut]
                if word[cut - 1] in _HARDENED:
                    yield word[: cut - 1] + _HARDENED[word[cut - 1]]
