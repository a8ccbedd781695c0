"""A labelled chat log, as `evaluate` and `train` read it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stream_app.chatlogs.chatlog import BadRow, LogOptions, Row, read_log
from stream_app.chatlogs.columns import LABEL_FIELDS
from stream_app.chatlogs.contexts import utterances
from stream_app.chatlogs.lines import name_of
from stream_app.contract.errors import UserError
from stream_app.contract.events import match_key
from stream_app.contract.utterances import Utterance
from stream_app.policy.rules import Policy

# Only the order of lines and the time between them matter, so match clocks can start anywhere.
_START_MS = 1_700_000_000_000
_TRUTH = {
    **dict.fromkeys(["1", "true", "yes", "y", "toxic"], True),
    **dict.fromkeys(["0", "false", "no", "n", "clean", "not_toxic", "non_toxic"], False),
}


class Example(NamedTuple):
    """A labelled line in its context. `number` is its row, and `match` its `match_key`."""

    number: int
    match: str
    utterance: Utterance
    toxic: bool
    # As the log names them, in lower case. Empty where it names none.
    categories: tuple[str, ...]
    context_dependent: bool | None
    # Whether the filter that the studio runs today flagged it.
    present_filter: bool | None


class LabelledLog(NamedTuple):
    """`examples` are in time order, and hold both classes. The caller reports `bad_rows`."""

    examples: list[Example]
    bad_rows: list[BadRow]


def read_labelled(path: Path, options: LogOptions, policy: Policy | None = None) -> LabelledLog:
    """A row with an empty label is context only. A message that stands twice counts once."""
    rows: list[Row] = []
    bad_rows: list[BadRow] = []
    options = replace(options, start=options.start or _START_MS, sort=False)
    for row in read_log(path, options, LABEL_FIELDS):
        if isinstance(row, BadRow):
            bad_rows.append(row)
        else:
            rows.append(row)
    try:
        if not rows:
            raise UserError(f"no row can be read; {bad_rows[0]}" if bad_rows else "it has no rows")
        if not any("label" in row.extras for row in rows):
            raise UserError("no column for label: add --column label=HEADER")
        examples = _examples(sorted(rows, key=lambda row: row.event.sent_at), policy)
        _check_classes(examples)
    except UserError as error:
        raise UserError(f"{name_of(path)}: {error}") from None
    return LabelledLog(examples, bad_rows)


def _examples(rows: list[Row], policy: Policy | None) -> list[Example]:
    seen: dict[tuple[str, ...], Utterance] = {}
    examples: dict[tuple[str, ...], Example] = {}
    for row, utterance in zip(rows, utterances((row.event for row in rows), policy), strict=True):
        event = row.event
        match = match_key(event.game, event.match_id)
        message = (match, event.player_id, event.message_id, event.text)
        seen.setdefault(message, utterance)
        if (toxic := _truth(row, "label")) is None:
            continue
        names = (_name(name) for name in re.split("[,;|]", _cell(row, "category")))
        example = Example(
            row.number,
            match,
            seen[message],
            toxic,
            tuple(dict.fromkeys(filter(None, names))),
            _truth(row, "context_dependent"),
            _truth(row, "present_filter"),
        )
        first = examples.setdefault(message, example)
        if first.toxic != toxic:
            raise UserError(f"rows {first.number} and {row.number} label one message differently")
    return list(examples.values())


def _cell(row: Row, field: str) -> str:
    value = row.extras.get(field)
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def _truth(row: Row, field: str) -> bool | None:
    cell = _cell(row, field).strip()
    if not cell:
        return None
    # Spreadsheets and data frames save 1 as 1.0 or 1,00.
    truth = _TRUTH.get(re.sub(r"[.,]0+$", "", _name(cell)))
    if truth is None:
        raise UserError(
            f"row {row.number}: {field} {cell[:40]!r} is neither 1 nor 0. Say what each value "
            f"means, as in --column '{field}=HEADER[0=0,1..5=1]' or '{field}=HEADER[E=1,O=0]'"
        )
    return truth


def _check_classes(examples: list[Example]) -> None:
    if not examples:
        raise UserError("every label is empty. Mark toxic lines 1 and clean lines 0")
    if len({example.toxic for example in examples}) == 1:
        kind = "toxic" if examples[0].toxic else "clean"
        raise UserError(
            f"all {len(examples):,} labelled lines are {kind}, and both kinds are needed. "
            "A row with an empty label is context only"
        )
