"""Text that was typed upside down or backwards."""

import re

from stream_app.text.lexicon import is_known
from stream_app.text.spelling import GAP

_UPRIGHT = str.maketrans(
    "ɐqɔpǝɟƃɓɥᴉıɾʞʃꞁןɯudbɹʇnʌʍʎ∀ᗺƆᗡƎℲ⅁ſꞰ⅂˥WԀᴚ⊥┴∩ΛM⅄",
    "abcdefgghiijklllmnpqrtuvwyabcdefgjkllmprttuvwy",
)
# No language writes these, so one of them shows that its word is upside down.
_TURNED = "ɐɔǝɟƃɓɥᴉɾʞʃꞁɯɹʇʌʍʎ∀ᗺƆᗡƎℲ⅁Ʞ⅂˥Ԁᴚ⊥┴∩⅄"
_HAS_TURNED = re.compile(f"[{_TURNED}]")
_LETTER = f"[{_TURNED}qpıןudbnloszxſWΛMHINOSXZ]"
# A run of words whose letters could all be upside down.
UPSIDE_DOWN = re.compile(rf"(?<!\w)(?<!{_LETTER}){_LETTER}{{1,40}}+(?: {_LETTER}{{1,40}}+)*(?!\w)")

# None of these is a word of any covered language when it is reversed.
_REVERSIBLE = (
    "idiot moron stupid retard retarded bitch asshole faggot nigger whore fuck fucking yourself"
)
BACKWARDS = re.compile(rf"\b(?:s?(?:{_REVERSIBLE[::-1].replace(' ', '|')}))\b")
# A run of words in lower case.
PHRASE = re.compile(r"[a-z]++(?: [a-z]++)*+")


def upright(found: re.Match[str]) -> str:
    if not _HAS_TURNED.search(found[0]):
        return found[0]
    words = found[0].split(" ")
    turned = [
        at
        for at, word in enumerate(words)
        if (len(word) > 1 and _HAS_TURNED.search(word) and any(map(str.isalpha, word)))
        or (len(word) > 2 and is_known(_turned(word)) and not is_known(word.lower()))
    ]
    if not turned:
        return found[0]
    first, last = turned[0], turned[-1] + 1
    middle = _turned(" ".join(words[first:last]))
    # The gap changes the length, so that a mask covers the whole run and not a mirrored part.
    return " ".join([*words[:first], middle + GAP, *words[last:]])


def forwards(found: re.Match[str]) -> str:
    """The whole phrase reversed, or only its reversed words if others already read forwards."""
    if not BACKWARDS.search(found[0]):
        return found[0]
    each = " ".join(
        word[::-1] if is_known(word[::-1]) and not is_known(word) else word
        for word in found[0].split()
    )
    whole = found[0][::-1]
    was_ordered = any(len(word) > 1 and is_known(word) for word in found[0].split())
    return each if was_ordered or " " not in whole else whole + GAP


def _turned(text: str) -> str:
    return text[::-1].translate(_UPRIGHT).lower()
