"""What players do to a line without changing what it means."""

import random

from stream_app.inference.conversation.encoding import Words

_LATIN = "a,b,v,g,d,e,e,zh,z,i,y,k,l,m,n,o,p,r,s,t,u,f,h,c,ch,sh,sh,,y,,e,yu,ya"
_TRANSLITERATION = str.maketrans(
    dict(zip("абвгдеёжзийклмнопрстуфхцчшщъыьэюя", _LATIN.split(","), strict=True))
)
_HABITS = (("h", "x"), ("y", "i"), ("y", "j"), ("u", "y"), ("ch", "4"), ("sh", "w"), ("zh", "j"))


def transliterated(text: str, rng: random.Random) -> str:
    text = text.translate(_TRANSLITERATION)
    return text.replace(*rng.choice(_HABITS)) if rng.random() < 0.5 else text


def misspelt(words: Words, rng: random.Random) -> Words:
    """One slip that the normaliser does not undo."""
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
