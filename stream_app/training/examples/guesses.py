"""The categories of an English or Russian line, guessed from its words and its corpus's label."""

import re

from stream_app.inference.conversation.encoding import Words
from stream_app.inference.conversation.layout import ASSESSED
from stream_app.text.lexicon import NAME_CALLING, category_of
from stream_app.training.examples.example import Labels


def _phrases(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


# The game corpora say whether a line is toxic, but not why. These cues guess why, and a head
# whose cue leaves doubt gets no label.
_SWEARING = _phrases(
    r"\w*fuck\w*|shit(?:t\w+|head\w*)|bitch\w*|cunts?|assholes?|сук[аи]|[sc][uy]ka"
)
_MILD_SWEARING = _phrases(r"wtf\w*|ffs|omfg|damn\w*|dam+it|hell|crap|fml|af|tf|черт")
_YOU = _phrases(r"you\w*|u|ur|ya|yo|ты|вы|теб[яе]|вас|вам|тво\w+")
_ME = _phrases(r"i ' m|im|i am|me|я")
_THING = _phrases(r"game|map|lag|ping|server|mm|rng|patch|gun|bug|internet|игр[аы]|карт[аы]")
_CURSE = _phrases(
    r"f\w{0,3}[kc] (?:you|u|off|ur|your\w*|yo?u\w*)|fu|stfu|gtfo|shut (?:the \w+ )?up|"
    r"(?:you|u) (?:\w+ )?suck|screw (?:you|u)|(?:piece|pieces|peice) of \w+|eat shit|"
    r"(?:иди|идите|пош[её]л|пошли) (?:ты |вы )?(?:на ?хуй|в \w+)|заткни\w+|ебало"
)
_TAUNT = _phrases(
    r"e+z+[yi]?|izi|i[sz]i|изи|ез|изич|rekt|cry more|(?:too|so) easy|easy (?:game|mid)"
)
_MAYBE_TAUNT = _phrases(
    r"eas[yi]\w*|cry\w*|mad|salty|owned|wrecked|l2p|get good|git gud|sit|cope|diff|легк\w+|плач\w*"
)
_BLAME = _phrases(r"bad|feed\w*|uninstall|learn")
_DEATH = _phrases(
    r"die|dies|dead|death|kill\w*|kys+|cancer|suicide|hang|burn|rape\w*|уб[еьи]\w+|[сп]?о?дох\w*|умр\w+|смерт\w+"
)
_INCITEMENT = _phrases(r"kys+|kill? (?:your|ur) ?sel\w+|(?:get|of) cancer|go die|убейся|сдохни")
_SEX = _phrases(
    r"suck\w*|sex\w*|ass|anal|pussy|penis|balls|mom|mum|mother|sister|ма[мт]\w+|[её]бал"
)
_IDENTITY = _phrases(
    r"gay\w*|homo\w*|black|jew\w*|naz[i1]\w*|hitler|rus+(?:ia\w*|ki\w*)?|peru\w*|pinoy\w*|chin\w+|"
    r"indi\w+|arab\w*|turk\w*|muslim\w*|wom[ae]n|girls?|autis\w+|ukr\w+|pol(?:ish|ak\w*)|"
    r"german\w*|french|mexic\w+|bra[sz]il\w*|asian?s?|negr\w+|ге[йи]|рус\w+|укр\w+"
)


def swearing(words: Words) -> Labels:
    """`profanity`, where the words settle it."""
    text, kinds = " ".join(words), set(map(category_of, words))
    if "profanity" in kinds or _SWEARING.search(text):
        return {"profanity": 1}
    return {"profanity": 0} if kinds <= {None} and not _MILD_SWEARING.search(text) else {}


def is_plain(words: Words) -> bool:
    return NAME_CALLING.isdisjoint(words) and not any(map(category_of, words))


def when_clean(words: Words) -> Labels:
    return swearing(words) | _categories(words, toxic=False)


def when_toxic(words: Words) -> Labels:
    labels = swearing(words) | _categories(words, toxic=True)
    if labels.get("profanity") == 0 and not labels.get("insult"):
        del labels["profanity"]  # Perhaps a spelling that no list has.
    return labels


def _categories(words: Words, *, toxic: bool) -> Labels:
    text, kinds = " ".join(words), set(map(category_of, words))
    abusive = "insult" in kinds or _CURSE.search(text)
    names = not NAME_CALLING.isdisjoint(words)
    taunt = _TAUNT.search(text)
    swears = "profanity" in kinds or _MILD_SWEARING.search(text)
    labels: dict[str, float | None] = {name: 0 for name in ASSESSED if name != "profanity"}

    if taunt or _MAYBE_TAUNT.search(text) or (toxic and _BLAME.search(text)):
        labels["taunt"] = 1 if taunt and toxic else None
    if "hate" in kinds or (toxic and _IDENTITY.search(text)):
        labels["hate"] = 1 if "hate" in kinds else None
    if "sexual" in kinds or (toxic and _SEX.search(text)):
        labels["sexual"] = None
    if _INCITEMENT.search(text) or (toxic and _DEATH.search(text)):
        labels["threat"] = labels["self_harm"] = None
        labels["self_harm_incitement"] = 1 if toxic and _INCITEMENT.search(text) else None
    if _DEATH.search(text) and re.search(r"my ?self|себя|wan\w+ (?:to )?die", text):
        labels["self_harm"] = None

    if abusive or (toxic and names):
        aimless = (_ME.search(text) or _THING.search(text)) and not _YOU.search(text)
        labels["insult"] = 1 if toxic and not aimless else None
    elif toxic and (swears or taunt) and kinds <= {None, "profanity"}:
        # A bare oath is aimed at nobody. In a longer line it may be aimed at anybody.
        labels["insult"] = 0 if len(words) <= 2 or not swears else None
        if swears and not _YOU.search(text) and len(words) > 2:
            labels["insult"] = 0.25
        if _YOU.search(text):
            labels["insult"] = 0.75 if swears else None
    elif toxic or kinds - {None, "profanity"}:
        labels["insult"] = None
    return {name: each for name, each in labels.items() if each is not None}
