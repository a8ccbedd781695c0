"""A studio's own regular expressions, in RE2, whose time is linear in the text."""

from collections.abc import Sequence
from itertools import islice

import re2

from stream_app.text.terms import Span

# Each search may read to the end of the line, so their number is what bounds the time.
_MOST_FOUND = 100


class Patterns:
    """Raises `ValueError` for one that cannot be used."""

    def __init__(self, patterns: Sequence[str]) -> None:
        options = re2.Options()
        options.case_sensitive, options.log_errors, options.never_capture = False, False, True
        try:
            for pattern in patterns:
                if re2.compile(pattern, options).search(""):
                    raise ValueError(f"{pattern!r} matches an empty line")
            self._any = re2.compile("|".join(f"(?:{each})" for each in patterns), options)
        except re2.error as error:
            raise ValueError(error.args[0].decode()) from None

    def find(self, text: str) -> list[Span]:
        found = [each.span() for each in islice(self._any.finditer(text), _MOST_FOUND + 1)]
        if len(found) > _MOST_FOUND:
            found[-1] = (found[-1][0], len(text))
        return [(start, end) for start, end in found if end > start]
