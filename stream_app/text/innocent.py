"""Where an offensive word is something else: part of a name or idiom, or a foreign word."""

import re

from stream_app.text.lexicon import category_of
from stream_app.text.normalising import normalise, split, words
from stream_app.text.terms import Span, Terms, term_of

_PHRASES = """
noob tube, noob friendly, noob saibot, bastard sword, bastard swords, training dummy, target dummy,
moby dick, dick grayson, philip k dick, van dyke, maine coon, spic and span,
chink in the armor, chink in the armour, chink in his armor, chink in their armor, cum laude,
blue tits, pussy cat, pussy willow, cock the gun, cock the hammer, garden hoe, wooden hoe,
stone hoe, iron hoe, golden hoe, diamond hoe, netherite hoe, jerk chicken, knee jerk, sucker punch,
en retard
"""
# For each language: everyday words that offend in English, and words that show the language.
_LANGUAGES = {
    "German": (
        "die dick hell",
        "ich bin bist ist sind nicht und der das ein eine wir ihr sehr zu auf mit aber auch noch "
        "ganz den dem sie er habe gut schon jetzt bitte danke",
    ),
    "Dutch": ("die hoe", "ik jij het een niet gaat zijn heb moet naar wat veel doe met ook"),
    "Scandinavian": (
        "slut slutt fag fart prick kiss hell",
        "är er det jag jeg inte ikke och og nu nå ett på att har snart mitt min tack spelet "
        "spillet matchen rundan tiden",
    ),
    "French": (
        "retard retards",
        "je suis tu est désolé desole pour avec nous vous les pas une mais il ai le du",
    ),
    "Spanish": ("negro negra", "el la los es un una con del mi tiene tengo quiero color gusta"),
    "Romanian": ("cum", "se să sa ce este ești esti nu și si faci merge pot te"),
}

_ENGLISH = frozenset(["you", "your", "u", "ur", "are", "the", "my", "go", "suck", "fucking"])

_TERMS = [term_of(phrase) for phrase in _PHRASES.split(",")]
_INNOCENT = Terms(_TERMS)
_FOREIGN = [(set(homes.split()), set(signs.split())) for homes, signs in _LANGUAGES.values()]
_IN_QUESTION = frozenset(word for term in _TERMS for word in term if category_of(word)).union(
    *(false_friends for false_friends, _ in _FOREIGN)
)
_LETTERS = re.compile("[a-z]+")


def innocent_spans(text: str) -> list[Span]:
    """An innocent word is not disguised, so most lines need only a glance."""
    if _IN_QUESTION.isdisjoint(_LETTERS.findall(text.lower())):
        return []
    line = set(split(normalise(text)))
    spans = _INNOCENT.find(text) if any(map(line.issuperset, _TERMS)) else []
    # One sign of a language could be a typing error or a name.
    foreign = {
        word
        for false_friends, signs in _FOREIGN
        for word in line & false_friends
        if len(line & signs) >= 2 and line.isdisjoint(_ENGLISH)
    }
    if foreign:
        spans += [(word.start, word.end) for word in words(text) if word.text in foreign]
    return spans
