"""Rows of counts as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from stream_app.contract.propensity import Day, Propensity
from stream_app.contract.scores import OFFENCES

# Ends an export that failed midway. It is neither JSON nor a row.
BROKEN = b"\nERROR: this export is incomplete. Discard it and try again.\n"

_FIGURES = ("messages", "toxic_messages", "propensity", "lower_bound", "unassessed")
COLUMNS = ("player_id", *_FIGURES, *OFFENCES, "until", "as_of")

# A spreadsheet leaves alone what starts with a letter, unless it spells a truth value or a date.
_CONVERTED = re.compile(
    r"[\W\d_]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W*\d",
    re.IGNORECASE,
)


def as_text(cell: str) -> str:
    """Marks what a spreadsheet would run or convert. Dropping one leading ' undoes it."""
    return f"'{cell}" if _CONVERTED.match(cell) else cell


@lru_cache(maxsize=8)
def rfc_3339(time: int) -> str:
    return datetime.fromtimestamp(time // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    # Text is always quoted, so that it stays one cell where the separator is a semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def csv_header(columns: Iterable[str] = COLUMNS) -> bytes:
    """Excel takes a file for UTF-8 only if it starts with a byte-order mark."""
    return (",".join(columns) + "\r\n").encode("utf-8-sig")


def flat(counts: Propensity | Day) -> dict[str, Any]:
    """With a column for each category."""
    row: dict[str, Any] = dict(counts)
    categories = row.pop("categories")
    return row | {name: categories.get(name, 0) for name in OFFENCES}


def propensity_csv(players: Iterable[Propensity]) -> bytes:
    return csv_lines(
        (
            as_text(player["player_id"]),
            player["messages"],
            player["toxic_messages"],
            player["propensity"],
            player["lower_bound"],
            player["unassessed"],
            *(player["categories"].get(category, 0) for category in OFFENCES),
            rfc_3339(player["until"]),
            rfc_3339(player["as_of"]),
        )
        for player in players
    )
