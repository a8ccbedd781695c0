"""Which words of a line to hide."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from stream_app.domain.lexicon import NAME_CALLING, category_of, is_known
from stream_app.domain.scores import Score
from stream_app.domain.text import Word
from stream_app.domain.verdicts import Mask

# How sure the model must be of a word that is on no list.
_SURE = 0.8
_OF_WORDS = ("hate", "sexual", "insult", "profanity")


def needs_opinion(word: str) -> bool:
    """Whether `offending_words` reads the model's score of this word alone."""
    if category := category_of(word):
        return category != "profanity"
    return len(word) > 2 and word.isalpha() and not is_known(word)


def offending_words(
    line: Sequence[Word], categories: Collection[str], opinions: Mapping[str, Score]
) -> list[Mask]:
    """The words that explain `categories`, by the lexicon and by the model's `opinions`."""
    abusive = any(category != "profanity" for category in categories)
    masks: dict[int, str] = {}
    for index, word in enumerate(line):
        scores = opinions[word.text].categories if word.text in opinions else {}
        category = category_of(word.text)
        if category is None:
            category = next((name for name in _OF_WORDS if scores.get(name, 0) >= _SURE), None)
        if category is None:
            continue
        if abusive and (category != "profanity" or "profanity" in categories):
            masks[index] = category
        elif "profanity" in categories and (
            category in ("profanity", "hate") or scores.get("profanity", 0) >= 0.5
        ):
            masks[index] = "profanity"
    if abusive:
        explained = any(category != "profanity" for category in masks.values())
        for index, word in enumerate(line):
            if word.text in NAME_CALLING and (
                not explained or index - 1 in masks or index + 1 in masks
            ):
                masks.setdefault(index, "insult")
        if not masks:
            # Where swearing is allowed, it is still hidden when it is the whole offence.
            masks = {at: "insult" for at, word in enumerate(line) if category_of(word.text)}
    return [
        Mask(start=line[index].start, end=line[index].end, category=masks[index])
        for index in sorted(masks)
    ]


def merged(masks: Iterable[Mask]) -> list[Mask]:
    """In order, with each overlap joined to the mask that starts it."""
    result: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: mask["start"]):
        if result and mask["start"] < result[-1]["end"]:
            result[-1]["end"] = max(result[-1]["end"], mask["end"])
        else:
            result.append(mask.copy())
    return result


def masked(text: str, masks: Iterable[Mask]) -> str:
    """A star for each code point, so that offsets hold in the masked text too."""
    characters = list(text)
    for mask in masks:
        characters[mask["start"] : mask["end"]] = "*" * (mask["end"] - mask["start"])
    return "".join(characters)
