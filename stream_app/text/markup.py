"""The markup that game clients render instead of showing."""

import re

from stream_app.text.lexicon import LONGEST_WORD, category_of
from stream_app.text.spelling import GAP

_TAGS = (
    "b|i|u|s|em|strong|strike|sub|sup|color|colour|size|font|mark|alpha|align|center|link|url|img|"
    "sprite|material|quad|style|span|noparse|nobr|cspace|mspace|space|voffset|indent|pos|rotate|"
    "lowercase|uppercase|smallcaps|allcaps|gradient|quote|code|spoiler|wave|shake|rainbow|c"
)
_COLOURS = (
    "red|green|blue|yellow|orange|purple|pink|white|black|gr[ae]y|cyan|magenta|brown|lime|gold|"
    "silver|teal|navy|aqua|olive|maroon|default"
)
# Matches text in lower case.
MARKUP = re.compile(
    rf"(?P<space>\[sepa\]|<br ?/?>)"
    rf"|</?(?:{_TAGS})(?:(?:=| (?=[a-z]+=))(?P<angle>[^<>]{{0,200}}))?>"
    rf"|\[/?(?:{_TAGS})(?:=(?P<square>[^\[\]]{{0,200}}))?\]"
    r"|<#[0-9a-f]{3,8}>|</>|[\[{]#?[0-9a-f]{6}(?:[0-9a-f]{2})?[\]}]|\[-\]"  # TextMesh Pro, NGUI
    rf"|\{{(?:{_COLOURS})\}}|~[rgbypowsh]~"  # Source, GTA
    r"|\|c[0-9a-f]{8}|\|r(?![a-z])"  # World of Warcraft
    r"|\|h[a-z]{1,12}:[0-9:-]*\|h|(?<=\])\|h"  # Its links
    r"|§[0-9a-fk-orx]"  # Minecraft
    r"|(?<![a-z0-9])(?:&[0-9a-fk-or])+(?=\w)(?![a-z]{1,4};)|&[0-9](?=[a-z])"  # Its servers
    r"|(?<![0-9])\^[0-9]"  # Quake
    rf"|{GAP}\[[0-9;]{{1,20}}m"  # ANSI, whose escape is a gap by now
)
# Markdown's bold, italics, strike-through, code and spoilers.
EMPHASIS = re.compile(
    r"(?<![\w*~|`])(?P<sign>[*_~|`]{1,6}+)(?=\w)(?P<inside>.{0,200}?[^\s*_~|`])"
    r"(?P<end>[*_~|`]{1,6}+)(?!\w)"
)
_SETTING = re.compile(
    rf"#[0-9a-f]{{3,8}}\b|\b(?:{_COLOURS}|[0-9a-f]{{6}}|[0-9.]+(?:px|em)?|[a-z]+(?==))\b|[\"'=%+:;-]"
)


def without_markup(found: re.Match[str]) -> str:
    """Gaps of the same length. Words in a tag's value stay, or an insult could hide there."""
    if found["space"]:
        return " " * len(found[0])
    if _is_a_letter(found):
        return re.sub("[^a-z]", GAP, found[0])
    group = "angle" if found["angle"] else "square"
    value = _SETTING.sub(lambda setting: " " * len(setting[0]), found[group] or "")
    if not value.strip():
        return GAP * len(found[0])
    return " " * (found.start(group) - found.start()) + value + " "


def without_emphasis(found: re.Match[str]) -> str:
    if found["sign"] != found["end"][::-1]:
        return found[0]
    gaps = GAP * len(found["sign"])
    return gaps + found["inside"] + gaps


def _is_a_letter(found: re.Match[str]) -> bool:
    """`[b]itch` and `&moron` are insults wherever the markup is not rendered."""
    letter = found[0].strip("<>[]~&§")
    if len(letter) != 1:
        return False
    start, end = found.span()
    before = re.split("[^a-z]", found.string[max(0, start - LONGEST_WORD) : start])[-1]
    after = re.match(r"([a-z]*)([<\[]/)?", found.string[end : end + LONGEST_WORD])
    # A closing tag shows that it is markup.
    return bool(after and not after[2] and category_of(before + letter + after[1]))
