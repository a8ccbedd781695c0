"""A studio's log as training reads it: whole, or not at all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stream_app.chatlogs.chatlog import BadRow, LogOptions, Row, read_log
from stream_app.contract.errors import UserError
from stream_app.training.recipes import Run

# Only the order of lines and the time between them matter, so match clocks can start anywhere.
_START_MS = 1_700_000_000_000


def whole_log(path: Path, run: Run, extras: Sequence[str] = ()) -> list[Row]:
    options = run.log_options or LogOptions()
    rows = list(read_log(path, replace(options, start=options.start or _START_MS), extras))
    if not rows:
        raise UserError(f"{path} has no rows.")
    refuse_bad_rows(path, [row for row in rows if isinstance(row, BadRow)])
    return [row for row in rows if isinstance(row, Row)]


def refuse_bad_rows(path: Path, bad_rows: Sequence[BadRow]) -> None:
    """Before the long work, so that no model is silently trained on part of a log."""
    if bad_rows:
        more = f" (and {len(bad_rows) - 1:,} more rows)" if bad_rows[1:] else ""
        raise UserError(f"{path}, {bad_rows[0]}{more}")
