"""The commonest words of each language, from `wordfreq`."""

import wordfreq

_CODES = "en ru es pt de fr it nl pl tr ar zh ko ja hi id fil uk vi th"
COVERED = tuple(_CODES.split())
SCRIPTS = (
    "Latin",
    "Cyrillic",
    "Arabic",
    "Han",
    "Hiragana",
    "Katakana",
    "Hangul",
    "Devanagari",
    "Thai",
)
# The other languages that `wordfreq` lists. Malay passes for Indonesian, and is judged as that.
LISTED = tuple(sorted(set(wordfreq.available_languages()) - {*COVERED, "ms"}))


def common_words(language: str, count: int) -> list[str]:
    """The commonest first. Empty for a language that `wordfreq` lacks."""
    if language not in wordfreq.available_languages():
        return []
    words: list[str] = wordfreq.top_n_list(language, count, "small" if count < 20_000 else "best")
    return words
