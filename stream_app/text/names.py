"""Players' and guilds' names, whose words are joined."""

import regex

from stream_app.text.lexicon import category_of
from stream_app.text.normalising import normalise, split

# Where a capital starts a word, where a number of two digits or more meets letters, and at signs
# that stand for spaces. A lone digit inside a word may stand for a letter, so it stays.
_JOINT = regex.compile(
    r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
    r"|(?<=\p{L})(?=\d{2,}(?!\p{Ll}|\d)|\d$)|(?<=\d{2})(?=\p{Lu}\p{Ll})|[_.\-|]+"
)
# No harmless word or surname holds these.
_ROOTS = {
    "hate": regex.compile(r"h[i1]tl[e3]r|(?<!s)n[i1]gg[e3]r|fagg[o0]t|siegheil|(?<!\d)1488(?!\d)"),
    "profanity": regex.compile("fuck"),
}
_STAFF = regex.compile(
    r"\b(?:admin|administrator|moderator|game ?master|админ|модератор)\b|^\W*(?:gm|mod|dev)\W+\w"
    r"|\b(?:official|steam|discord|riot|valve|roblox|blizzard|epic games|customer|account|server) ?"
    r"(?:staff|support|admin|mod|team|help)\b"
)


def name_as_words(name: str) -> str:
    return " ".join(_JOINT.sub(" ", name).split())


def plain_categories(text: str) -> set[str]:
    """The categories that a name's words have whatever a model says."""
    plain = normalise(text)
    listed = {category_of(word) for word in split(plain)} & {"hate", "profanity", "sexual"}
    joined = regex.sub(r"[\W_]", "", plain)
    found = {name for name, root in _ROOTS.items() if root.search(joined)}
    return found.union(filter(None, listed))


def poses_as_staff(text: str) -> bool:
    return _STAFF.search(normalise(text)) is not None
