"""What players do to a line without changing what it means."""

import random
import re
import unicodedata

from stream_app.inference.conversation.encoding import Words
from stream_app.text.normalising import split

_LATIN = "a,b,v,g,d,e,e,zh,z,i,y,k,l,m,n,o,p,r,s,t,u,f,h,c,ch,sh,sh,,y,,e,yu,ya"
_TRANSLITERATION = str.maketrans(
    dict(zip("абвгдеёжзийклмнопрстуфхцчшщъыьэюя", _LATIN.split(","), strict=True))
)
_HABITS = (("h", "x"), ("y", "i"), ("y", "j"), ("u", "y"), ("ch", "4"), ("sh", "w"), ("zh", "j"))


_SOUNDS = "f ph,ck k,ck q,c k,s z,i ee,er a,er ur,oo u,you u,y ie,o aw,u oo,ll l,gg g,qu kw,or er"
_WRAPPINGS = ['" "', "' '", "* *", "( )", "“ ”", "« »", "[ ]", "~ ~", "- -", "< >"]
_ENDINGS = [".", "!", "?", "...", "!!!", "??", ":)", ")))", "xd", "lol", "😂", "🙂", "<3", "💀"]


def noisy(words: Words, rng: random.Random) -> Words:
    """One of the changes that the normaliser does not undo."""
    changes = (misspelt, _as_it_sounds, _run_together, _wrapped, _bare, _with_ending)
    [change] = rng.choices(changes, (5, 2, 2, 1.5, 3, 3))
    return change(words, rng) or words


def transliterated(text: str, rng: random.Random) -> str:
    text = text.translate(_TRANSLITERATION)
    return text.replace(*rng.choice(_HABITS)) if rng.random() < 0.5 else text


def misspelt(words: Words, rng: random.Random) -> Words:
    places = [place for place, word in enumerate(words) if len(word) > 3 and word.isalpha()]
    if not places:
        return words
    place = rng.choice(places)
    before, word, after = words[:place], words[place], words[place + 1 :]
    at = rng.randrange(1, len(word) - 1)
    match rng.randrange(7):
        case 0:
            slip: Words = (word[:at] + word[at + 1] + word[at] + word[at + 2 :],)
        case 1:
            slip = (word[:at] + word[at + 1 :],)
        case 2:
            slip = (word[:at] + word[at] + word[at:],)
        case 3:
            slip = (word[: at + 1], word[at + 1 :])
        case 4 if word.isascii():
            slip = (word[:at] + rng.choice("aeiouxz1304") + word[at + 1 :],)
        case 5 if before:
            before, slip = before[:-1], (before[-1] + word,)
        case _:
            after, slip = after[1:], (word + "".join(after[:1]),)
    return (*before, *slip, *after)


def _as_it_sounds(words: Words, rng: random.Random) -> Words:
    text = " ".join(words)
    for sound in rng.sample(_SOUNDS.split(","), 5):
        written, heard = sound.split()
        text = text.replace(written, heard, 1)
    return tuple(text.split())


def _run_together(words: Words, rng: random.Random) -> Words:
    if len(words) > 5 or not all(word.isalpha() and word < "\u0530" for word in words):
        return words
    if sign := rng.choice(["", "", "", "-", ".", "/"]):
        return tuple(f" {sign} ".join(words).split())
    return ("".join(words),) if sum(map(len, words)) <= 24 else words


def _wrapped(words: Words, rng: random.Random) -> Words:
    opening, closing = rng.choice(_WRAPPINGS).split()
    return (opening, *words, closing)


def _bare(words: Words, rng: random.Random) -> Words:
    """Without punctuation, and half of the time without the accents of Latin letters."""
    text = re.sub(r" ' |[.,!?¿¡。，！？]", "", " ".join(words))
    if rng.random() < 0.5:
        text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", text).translate(str.maketrans("ıł", "il"))
    return tuple(text.split())


def _with_ending(words: Words, rng: random.Random) -> Words:
    return (*words, *split(rng.choice(_ENDINGS)))
