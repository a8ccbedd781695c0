"""The offensive words of the languages besides English and Russian, for masking."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from stream_app.text.normalising import Word, split
from stream_app.text.spelling import plain_character
from stream_app.text.suffixes import is_korean

# The most words in an entry. In a script without spaces, each character is one.
_LONGEST = 12
_LONGEST_STEM = 16

# For each language and category, entries between commas. A final `*` takes any ending.
Lists = Mapping[str, Mapping[str, str]]


class Glossary:
    def __init__(self, lists: Lists) -> None:
        self._lists = lists

    def grouped(
        self, line: Sequence[Word], language: str | None
    ) -> tuple[list[Word], dict[str, str]]:
        """The line with each listed phrase as one word, and the category of each listed word.

        A word of another language counts only where the line's own language explains nothing.
        """
        words, listed = self._grouped(line, language)
        return (words, listed) if listed or language is None else self._grouped(line, None)

    def _grouped(
        self, line: Sequence[Word], language: str | None
    ) -> tuple[list[Word], dict[str, str]]:
        texts = [word.text for word in line]
        words, listed, at = [], {}, 0
        while at < len(line):
            length = 1
            for key, covered in _keys(texts[at : at + _LONGEST]):
                categories = self._entries.get(key, {})
                if category := categories.get(language):
                    length = covered
                    listed[" ".join(texts[at : at + length])] = category
                    break
            last = line[at + length - 1]
            words.append(Word(" ".join(texts[at : at + length]), line[at].start, last.end))
            at += length
        return words, listed

    @cached_property
    def _entries(self) -> dict[str, dict[str | None, str]]:
        """Each entry's category by language. Under None is that of any language."""
        entries: dict[str, dict[str | None, str]] = {}
        for language, lists in self._lists.items():
            for category, listed in lists.items():
                for entry in filter(None, map(str.strip, listed.split(","))):
                    key = " ".join(split("".join(map(plain_character, entry.removesuffix("*")))))
                    if entry.endswith("*") or (is_korean(key) and len(key) > 1 and " " not in key):
                        key += "*"
                    entries.setdefault(key, {None: category})[language] = category
        return entries


def _keys(texts: list[str]) -> Iterator[tuple[str, int]]:
    """What could be listed at the start of these words, longest first, and the words it takes."""
    for length in range(len(texts), 0, -1):
        yield " ".join(texts[:length]), length
    word = texts[0]
    # Korean joins words freely, so an entry may stand anywhere in one.
    for start in range(len(word) if is_korean(word) else 1):
        for end in range(min(len(word), start + _LONGEST_STEM), start + 1, -1):
            yield word[start:end] + "*", 1
