"""A file of verdict-topic records, as `moderate` writes it or as people save it again."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from stream_app.chatlogs.chatlog import tidy_ids
from stream_app.chatlogs.columns import OptionNeededError, plain
from stream_app.chatlogs.lines import name_of
from stream_app.chatlogs.raw import UNDECODED, WRONG_ENCODING, BadRow, Header, RawRow
from stream_app.chatlogs.rows import read_rows
from stream_app.chatlogs.times import DateOrder, TimeReader
from stream_app.contract.errors import UserError, describe
from stream_app.contract.events import Id, OptionalId, Time


def _names(value: Any) -> Any:
    """A list in a cell has as many spellings as there are tools."""
    return re.findall(r"\w+", value.lower()) if isinstance(value, str) else value


class _Decision(TypedDict):
    message_id: Id
    match_id: Id
    player_id: Id
    game: NotRequired[OptionalId]
    toxic: bool


class _Verdict(_Decision):
    sent_at: Time
    judged_at: Time
    assessed: bool
    offences: Annotated[list[str], BeforeValidator(_names)]
    erased: NotRequired[bool]
    review: NotRequired[bool]
    revision: NotRequired[int]


class _Correction(_Decision):
    corrected_at: Time


class _Erasure(TypedDict):
    player_id: Id
    erased_at: Time


_KINDS: dict[str, TypeAdapter[Any]] = {
    "verdict": TypeAdapter(_Verdict),
    "correction": TypeAdapter(_Correction),
    "erasure": TypeAdapter(_Erasure),
}
_TIMES = ("sent_at", "judged_at", "corrected_at", "erased_at")
_FIELDS = {plain(name): name for name in ("kind", *_Verdict.__annotations__, *_TIMES)}
_NEEDED = ("message_id", "match_id", "player_id", "sent_at", "toxic")


def read_verdicts(
    path: Path, encoding: str, date_order: DateOrder | None
) -> Iterator[dict[str, Any] | BadRow]:
    """The fields that a recount needs of each record."""
    times = TimeReader(date_order)
    for place, row in enumerate(read_rows(path, _check_header, encoding)):
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            if place == 0 and "text" in row.header.names:
                _check_header(row.header)
            yield _record(row, times)
        except OptionNeededError as error:
            raise UserError(f"{name_of(path)}, row {row.number}: {error}") from None
        except UserError as error:
            yield BadRow(row.number, str(error))


@lru_cache(maxsize=64)
def _positions(header: Header) -> dict[str, int]:
    names = map(plain, header.names)
    return {_FIELDS[name]: index for index, name in enumerate(names) if name in _FIELDS}


def _check_header(header: Header) -> None:
    if missing := [name for name in _NEEDED if name not in _positions(header)]:
        hint = ". For a chat log, run: matchwarden moderate LOG | matchwarden propensity --file -"
        raise OptionNeededError(
            f"verdicts need {', '.join(missing)}{hint if 'toxic' in missing else ''}"
        )


def _record(row: RawRow, times: TimeReader) -> dict[str, Any]:
    cells = ((name, row.values[index]) for name, index in _positions(row.header).items())
    fields = {name: value for name, value in cells if value is not None and value != ""}
    if row.header.separator:
        if any(map(UNDECODED.search, fields.values())):
            raise OptionNeededError(WRONG_ENCODING)
        tidy_ids(fields)
    for name in fields.keys() & _TIMES:
        fields[name] = times.read(fields[name], decimal_comma=row.header.separator == ";")
    kind = str(fields.get("kind", "verdict")).strip().lower()
    if kind == "report":
        return {"kind": kind}
    if kind not in _KINDS:
        raise UserError("kind should be verdict, correction, erasure or report")
    defaults = {"assessed": True, "offences": []}
    if "sent_at" in fields:
        fields.setdefault("judged_at", fields["sent_at"])
    try:
        return {"kind": kind, **_KINDS[kind].validate_python(defaults | fields)}
    except ValidationError as error:
        raise UserError(describe(error)) from None
