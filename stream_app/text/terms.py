"""Finding a studio's own terms in a line: whole words, phrases and emoji, under any disguise."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import regex

from stream_app.text.normalising import Word, normalise, split, words
from stream_app.text.spelling import is_disguised, skeleton
from stream_app.text.suffixes import stems

Term = tuple[str, ...]
Span = tuple[int, int]

SKIN_TONES = frozenset("🏻🏼🏽🏾🏿")
_GRAPHEME = regex.compile(r"\X")


# A policy's terms are read for its checks, and again for each game and channel.
@lru_cache(maxsize=32_768)
def term_of(text: str) -> Term:
    return tuple(
        word for word in split(normalise(text).replace("ё", "е")) if word not in SKIN_TONES
    )


class Terms:
    def __init__(self, terms: Iterable[Term]) -> None:
        # By the first word's skeleton, the longest term first.
        self._terms: dict[str, list[Term]] = defaultdict(list)
        for term in sorted(terms, key=len, reverse=True):
            self._terms[skeleton(term[0])].append(term)

    def __bool__(self) -> bool:
        return bool(self._terms)

    def find(self, text: str, language: str | None = None) -> list[Span]:
        """Where terms stand in `text`, in order and without overlap."""
        if not self._terms or not any(self._starting(w, language) for w in split(normalise(text))):
            return []
        line = [word for word in words(text) if word.text not in SKIN_TONES]
        graphemes = [each.span() for each in _GRAPHEME.finditer(text) for _ in each[0]]
        found: list[Span] = []
        for index, first in enumerate(line):
            for term in self._starting(first.text, language):
                run = line[index : index + len(term)]
                if len(run) < len(term) or not _spells(text, run, term, language):
                    continue
                start, end = graphemes[first.start][0], graphemes[run[-1].end - 1][1]
                if found and start < found[-1][1]:
                    break
                # 🌈 is not in 🏳️‍🌈.
                if first.text.isalnum() or set(term_of(text[start:end][:200])) <= set(term):
                    found.append((start, end))
                    break
        return found

    def _starting(self, word: str, language: str | None) -> list[Term]:
        """The terms that this word could be the first of."""
        return [
            term for stem in stems(word, language) for term in self._terms.get(skeleton(stem), ())
        ]


def _spells(text: str, run: list[Word], term: Term, language: str | None) -> bool:
    return all(
        wanted in stems(word.text.replace("ё", "е"), language)
        or (
            skeleton(word.text) == skeleton(wanted)
            and is_disguised(text[word.start : word.end], language)
        )
        for word, wanted in zip(run, term, strict=True)
    )
