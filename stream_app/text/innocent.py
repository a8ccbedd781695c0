"""Names and idioms that hold an offensive word, and that the model still takes for abuse."""

import re

from stream_app.text.lexicon import category_of
from stream_app.text.terms import Span, Terms, term_of

_PHRASES = """
noob tube, noob friendly, noob saibot, bastard sword, bastard swords, moby dick, dick grayson,
philip k dick, van dyke, spic and span, chink in the armor, chink in the armour, chink in his armor,
chink in their armor, cum laude, blue tits, pussy cat, pussy willow, cock the gun, cock the hammer,
jerk chicken, knee jerk, sucker punch
"""
# After an order, "bot" is the bottom lane. Only in some games' chat is it a name for a player.
_ORDERS = "go going come push def defend tp gank ward help farm take rush b back rotate"
_TERMS = [*map(term_of, _PHRASES.split(",")), *((order, "bot") for order in _ORDERS.split())]
_INNOCENT = Terms(_TERMS)
_IN_QUESTION = frozenset(word for term in _TERMS for word in term if category_of(word)) | {"bot"}
_LETTERS = re.compile("[a-z]+")


def innocent_spans(text: str) -> list[Span]:
    """An innocent word is not disguised, so most lines need only a glance."""
    plain = set(_LETTERS.findall(text.lower()))
    if _IN_QUESTION.isdisjoint(plain) or not any(map(plain.issuperset, _TERMS)):
        return []
    return _INNOCENT.find(text)
