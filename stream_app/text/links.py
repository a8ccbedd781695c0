"""The links in a line, and which of them imitate a platform that players log in to."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from stream_app.text.spelling import plain_character


class Link(NamedTuple):
    start: int
    end: int
    # In lower case.
    host: str
    path: str


_DOT = r"[.。．]| ?[\[(](?:\.|dot)[\])] ?| dot (?=com\b|net\b|org\b|ru\b|gg\b|xyz\b)"
_LINK = re.compile(
    r"(?<![\w@.-])(?P<scheme>h[tx]{2}ps?://(?:[^\s/@]{1,99}+@)?)?"
    rf"(?P<host>(?:[\w-]{{1,63}}+(?:{_DOT})){{1,6}}(?P<ending>[^\W\d_]{{2,24}}+))(?![\w@])"
    r"(?P<path>(?::\d{1,5})?/\S*+)?",
    re.IGNORECASE,
)
_HINT = re.compile(r"[.。．][^\s.]|dot", re.IGNORECASE)
# "ok.so" and "go.top" are chat. With another ending than these, a link needs more to show it.
_PLAIN_ENDINGS = re.compile(
    "com|net|org|info|biz|edu|gov|io|gg|tv|co|ru|uk|de|fr|br|pl|nl|cn|jp|kr|ua|xyz|site|online|"
    "shop|store|club|app|dev|link|gift|wiki|tk|ml|ga|cf|gq|cc|ly|pw|example"
)
_OFFICIAL = re.compile(
    r"(?:.+\.)?(?:discord\.(?:com|gg|gift|gifts|new|media|dev|me)|discordapp\.(?:com|net)|"
    r"(?:steamcommunity|steampowered|roblox|epicgames|riotgames|playstation|paypal|fortnite|"
    r"runescape|blizzard|microsoft|nintendo|xbox|mojang|faceit)\.com|minecraft\.(?:net|wiki)|"
    r"runescape\.wiki|twitch\.tv|paypal\.me|battle\.net)"
)
# Fans name their sites after these, so only a misspelling or a lure gives one away.
_BRANDS = ("discord", "roblox", "fortnite", "minecraft", "runescape", "playstation", "paypal")
# Nobody else has an honest use for these.
_LOGINS = ("steamcommunity", "steampowered", "discordapp", "epicgames", "riotgames")
_WORDS = frozenset(
    ["discard", "discards", "discords", "fortnight", "mindcraft", "record", "discogs"]
)
_NAMED = re.compile(rf"{'|'.join(_BRANDS)}|steam|twitch|riot|valorant|csgo|nitro|robux|v-?bucks")
_LURE = re.compile(
    r"gift|free|nitro|drop|promo|claim|verif|log-?in|sign-?in|auth|bonus|generat|give|reward|"
    r"prize|offer|trade|secur|support|airdrop|event|app\b|\bget\b|\bgen\b|invite|academy"
)
_LOOK_ALIKE = str.maketrans("01l35аеорсухіѕ", "oiiesaeopcyxis")


def links_in(text: str) -> list[Link]:
    if not _HINT.search(text):
        return []
    links = []
    for found in _LINK.finditer(text):
        host = unicodedata.normalize("NFKC", re.sub(_DOT, ".", found["host"].lower()))
        shown = found["scheme"] or found["path"] or host.startswith("www.") or "-" in host
        if shown or _PLAIN_ENDINGS.fullmatch(found["ending"].lower()):
            links.append(Link(*found.span(), host, found["path"] or ""))
    return links


def domain_of(host: str, domains: Collection[str]) -> str | None:
    """The narrowest of `domains` that holds this host."""
    labels = host.split(".")
    parents = (".".join(labels[at:]) for at in range(len(labels)))
    return next((parent for parent in parents if parent in domains), None)


def is_imitation(host: str) -> bool:
    if _OFFICIAL.fullmatch(host):
        return False
    name = host.removeprefix("www.").rpartition(".")[0]
    if any(_LURE.search(name[: n.start()] + " " + name[n.end() :]) for n in _NAMED.finditer(name)):
        return True
    if name == "discord" or "hypesquad" in name or _OFFICIAL.fullmatch(name):
        return True
    parts = {*re.split("[.-]", name), re.sub("[.-]", "", name)} - _WORDS
    return any(_imitates(part, slips=2 if _LURE.search(host) else 1) for part in parts)


def _imitates(part: str, slips: int) -> bool:
    from rapidfuzz.distance import OSA  # Few lines need it, and it would slow every start.

    seen = _as_seen(part)
    if any(OSA.distance(seen[: len(name)], _as_seen(name)) <= len(name) // 5 for name in _LOGINS):
        return True
    return any(
        part != name and (OSA.distance(seen, _as_seen(name)) <= slips or _opens(part, seen, name))
        for name in _BRANDS
    )


def _opens(part: str, seen: str, name: str) -> bool:
    """Such as `dlscordgift`."""
    return not part.startswith(name) and seen.startswith(_as_seen(name))


@lru_cache(maxsize=256)
def _as_seen(word: str) -> str:
    plain = "".join(map(plain_character, word)).replace("rn", "m").replace("cl", "d")
    return plain.translate(_LOOK_ALIKE)
