"""What every kind of file is read into."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

DEFAULT_ENCODING = "utf-8-sig"
WRONG_ENCODING = "not UTF-8: name the file's encoding, such as --encoding cp1251 or utf-16"
UNDECODED = re.compile("[\udc80-\udcff]")
HEADER_WITHIN = 30

Lines = Iterator[tuple[int, str]]


class Header(NamedTuple):
    """A table's column names. Without a separator, its values have types of their own."""

    names: tuple[str, ...]
    separator: str | None


# Raises `UserError` for a header that lacks what the reader needs.
CheckHeader = Callable[[Header], object]


class RawRow(NamedTuple):
    # The line of the file on which it starts, or its place in a list.
    number: int
    header: Header
    values: list[Any]
    # From 1, as a DataFrame counts: a row of empty cells has one, and a blank line has none.
    place: int


class BadRow(NamedTuple):
    number: int
    reason: str
    # How many rows are lost with it.
    rows: int = 1

    def __str__(self) -> str:
        return f"row {self.number}: {self.reason}"
