"""Which words of a line to hide."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy

from stream_app.contract.scores import Score
from stream_app.contract.verdicts import Mask
from stream_app.text.lexicon import NAME_CALLING, SWEAR_ROOT, category_of, is_known
from stream_app.text.normalising import Word
from stream_app.text.terms import SKIN_TONES, Span

# How sure the model must be of a word that is on no list.
_SURE = 0.9
_OF_ABUSE = ("hate", "sexual", "insult")
_FINGER = "🖕"
# After these, an everyday word such as `trash` names a person.
_POINTING = frozenset(["you", "u", "ur", "are", "re", "r", "so", "a", "an", "ты", "вы"])
# Even beside an insult, these mostly name a lane or a unit.
_OF_THE_GAME = frozenset(["bot", "creep", "creeps"])


def needs_opinion(word: str) -> bool:
    """Whether `offending_words` reads the model's score of this word alone."""
    if category := category_of(word):
        return category != "profanity"
    return len(word) > 2 and not word.isdigit() and not is_known(word)


def offending_words(
    line: Sequence[Word],
    categories: Collection[str],
    opinions: Mapping[str, Score],
    listed: Mapping[str, str],
) -> list[Mask]:
    """The words that explain `categories`, by the word lists and by the model's `opinions`."""
    texts = [word.text for word in line]
    scores = [opinions[text].categories if text in opinions else {} for text in texts]
    kinds = [category_of(text) or listed.get(text) for text in texts]
    swearing = {
        at: "profanity" for at, text in enumerate(texts) if _swears(text, kinds[at], scores[at])
    }
    found = {}
    if "profanity" in categories:
        # The glossary files many an obscenity under the insult that it mostly is.
        found = swearing or {at: "profanity" for at, text in enumerate(texts) if text in listed}
    if any(category != "profanity" for category in categories):
        # Where swearing is allowed, it is still hidden when it is the whole offence.
        found = found | _abuse(texts, kinds, scores, swearing) or dict.fromkeys(swearing, "insult")
    return [
        Mask(start=line[at].start, end=line[at].end, category=found[at]) for at in sorted(found)
    ]


def _swears(word: str, category: str | None, scores: Mapping[str, float]) -> bool:
    profanity = scores.get("profanity", 0)
    if category:
        return category in ("profanity", "hate") or profanity >= 0.5
    return profanity >= _SURE and SWEAR_ROOT.search(word) is not None


def _abuse(
    texts: Sequence[str],
    kinds: Sequence[str | None],
    scores: Sequence[Mapping[str, float]],
    swearing: Collection[int],
) -> dict[int, str]:
    found = {}
    for at, text in enumerate(texts):
        sure = (name for name in _OF_ABUSE if scores[at].get(name, 0) >= _SURE)
        if (category := kinds[at] or next(sure, None)) and category != "profanity":
            found[at] = category
        elif text == _FINGER or (text in SKIN_TONES and texts[at - 1 : at] == [_FINGER]):
            found[at] = "insult"
    everyday = [at for at, text in enumerate(texts) if text in NAME_CALLING]
    likely = [at for at in everyday if texts[at] not in _OF_THE_GAME]
    if not found:
        return dict.fromkeys(likely or (() if swearing else everyday), "insult")
    for at in likely:
        beside = any(near in found or near in swearing for near in (at - 1, at + 1))
        if beside or (at and texts[at - 1] in _POINTING):
            found[at] = "insult"
    return found


def merged(masks: Iterable[Mask]) -> list[Mask]:
    """In order, with each overlap joined to the mask that starts it."""
    result: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: mask.start):
        if result and mask.start < result[-1].end:
            result[-1].end = max(result[-1].end, mask.end)
        else:
            result.append(copy(mask))
    return result


def starred(text: str, spans: Iterable[Span]) -> str:
    """A star for each code point, so that offsets hold in the masked text too."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "*" * (end - start)
    return "".join(characters)
