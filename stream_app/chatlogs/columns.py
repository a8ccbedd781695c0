"""Which columns of a log fill which fields: what `--column` says, or else their names."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple

from pydantic_core import from_json

from stream_app.contract.errors import UserError
from stream_app.contract.events import EVENT_FIELDS

LABEL_FIELDS = ("label", "category", "context_dependent", "present_filter")
_FIELDS = (*EVENT_FIELDS, *LABEL_FIELDS)
_REQUIRED = ("text", "match_id", "player_id")

# Not `id` or `slot`: taken for a message or a player, they could merge what should stay apart.
_OTHER_NAMES = {
    "message_id": "msg_id chat_message_id",
    "match_id": "match lobby lobby_id room room_id session_id chatlog_id conversation_id",
    "player_id": "player player_name user user_id user_name sender sender_id author author_id "
    "speaker steam_id account_id",
    "text": "message msg utterance chat content body comment message_text chat_text chat_message",
    "sent_at": "time timestamp ts date date_time created_at chat_time game_time match_time clock",
    "team": "team_id",
}

_COLUMN = re.compile(r"([^=:]+)(:?)=(.*?)(?:\[([^\[\]]*=[^\[\]]*)\])?", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

# From a row's values and its place among the file's rows, to one field's value.
Getter = Callable[[Sequence[Any], int], Any]


class OptionNeededError(UserError):
    """A row can be read only with another option, which the whole file may need."""


class Column(NamedTuple):
    """One `--column`. `source` is a header or a template, or the value itself if `constant`."""

    field: str
    source: str
    constant: bool = False
    values: tuple[tuple[str, str], ...] = ()


def parse_column(text: str) -> Column:
    """`FIELD=HEADER`, `FIELD={A}:{B}` or `FIELD:=VALUE`, then perhaps `[OLD=NEW,...]`."""
    parts = _COLUMN.fullmatch(text)
    if parts is None or not parts[3]:
        raise UserError(f"{text!r} should be FIELD=HEADER, FIELD={{A}}:{{B}} or FIELD:=VALUE")
    field = next((field for field in _FIELDS if plain(field) == plain(parts[1])), None)
    if field is None:
        raise UserError(f"{parts[1]!r} is not a field: use one of {', '.join(_FIELDS)}")
    pairs = [pair.partition("=") for pair in parts[4].split(",")] if parts[4] else []
    if not all(equals for _, equals, _ in pairs):
        raise UserError(f"in {text!r}, values should be listed as [OLD=NEW,OLD=NEW]")
    values = tuple((old.strip(), new.strip()) for old, _, new in pairs)
    return Column(field, parts[3], bool(parts[2]), values)


def getters(
    names: Sequence[str], columns: Sequence[Column], fields: Sequence[str]
) -> dict[str, Getter]:
    """How to read each of `fields` that the columns called `names` provide."""
    given = {column.field: column for column in columns}
    # A column that the user gave to one field is not guessed to be another as well.
    claimed = {plain(column.source) for column in columns if not column.constant}
    free = [name for name in names if plain(name) not in claimed]
    found = {}
    for field in fields:
        if field in given:
            found[field] = _getter(given[field], names)
        elif (name := _guess(field, names, free)) is not None:
            found[field] = _cell(name, names)
    if missing := [field for field in _REQUIRED if field not in found]:
        remedy = " ".join(f"--column {shlex.quote(_example(field, names))}" for field in missing)
        ungrouped = "; where each row stands alone, use '{row}'" if "match_id" in missing else ""
        raise OptionNeededError(
            f"no column for {', '.join(missing)} among {_listed(names)}: add {remedy}{ungrouped}"
        )
    return found


def plain(name: str) -> str:
    """`Player ID`, `playerId` and `player_id` are one name."""
    return re.sub(r"[\s_-]", "", name).casefold()


_FIELD_OF = {
    plain(name): field
    for field in reversed(EVENT_FIELDS)
    for name in (field, *_OTHER_NAMES.get(field, "").split())
}


def could_be(name: str) -> str | None:
    """The field that a column of this name would be taken for."""
    return _FIELD_OF.get(plain(name))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20] if name) or "no columns"


def _guess(field: str, names: Sequence[str], free: Sequence[str]) -> str | None:
    if any(plain(name) == plain(field) for name in names):
        return field
    candidates = [name for name in free if could_be(name) == field]
    if len(candidates) > 1:
        both = f" or --column '{field}={{{'} {'.join(candidates)}}}'" if field == "sent_at" else ""
        raise OptionNeededError(
            f"{field} could be any of {_listed(candidates)}: "
            f"add --column {shlex.quote(f'{field}={candidates[0]}')}{both}"
        )
    return candidates[0] if candidates else None


def _example(field: str, names: Sequence[str]) -> str:
    match = next((name for name in names if plain(name) in ("match", "matchid")), None)
    slot = next((name for name in names if plain(name).endswith("slot")), None)
    if field == "player_id" and match and slot:
        return f"{field}={{{match}}}:{{{slot}}}"
    return f"{field}=HEADER"


def _getter(column: Column, names: Sequence[str]) -> Getter:
    if column.constant:
        return lambda values, place: column.source
    if column.source not in names and _PLACEHOLDER.search(column.source):
        get = _template(column.source, names)
    else:
        get = _cell(column.source, names, f"; for a fixed value write {column.field}:=VALUE")
    if not column.values:
        return get
    translate = _translation(column.values)
    return lambda values, place: translate(_as_text(get(values, place)))


def _cell(name: str, names: Sequence[str], hint: str = "") -> Getter:
    indexes = [index for index, other in enumerate(names) if other == name] or [
        index for index, other in enumerate(names) if plain(other) == plain(name)
    ]
    if len(indexes) > 1:
        raise OptionNeededError(f"{len(indexes)} columns are called {name!r}: rename all but one")
    if indexes:
        index = indexes[0]
        return lambda values, place: values[index]
    if name == "row":
        return lambda values, place: str(place)
    parent, _, key = name.rpartition(".")
    if parent and (parent in names or parent.partition(".")[0] in names) and name.count(".") < 20:
        get = _cell(parent, names)
        return lambda values, place: _member(get(values, place), key)
    raise OptionNeededError(f"no column {name!r} among {_listed(names)}{hint}")


def _member(value: Any, key: str) -> Any:
    if type(value) is str and value.startswith("{"):
        # JSON in a string, as `kcat -J` and database exports have it.
        with suppress(ValueError):
            value = from_json(value.encode())
    return value.get(key) if isinstance(value, dict) else None


def _template(template: str, names: Sequence[str]) -> Getter:
    pieces = _PLACEHOLDER.split(template)
    pattern = "%s".join(piece.replace("%", "%%") for piece in pieces[::2])
    cells = [_cell(name, names) for name in pieces[1::2]]

    def get(values: Sequence[Any], place: int) -> str:
        parts = tuple([_as_text(cell(values, place)) for cell in cells])
        # With a part missing, different players would share what is left.
        return "" if "" in parts else pattern % parts

    return get


def _as_text(value: Any) -> str:
    if type(value) is str:
        return value.strip() or value
    return "" if value is None else str(value)


def _translation(pairs: Sequence[tuple[str, str]]) -> Callable[[str], str]:
    """OLD is a text in any case, a number in any spelling, a range `0..4`, or `*` for the rest."""

    @lru_cache(maxsize=1024)
    def translate(value: str) -> str:
        for old, new in pairs:
            low, _, high = old.partition("..")
            in_range = _number(low) <= _number(value) <= _number(high or low)
            if in_range or old.casefold() == value.casefold():
                return new
        return dict(pairs).get("*", value)

    return translate


def _number(text: str) -> float:
    """Whole numbers stay exact, since ids exceed a float's precision."""
    try:
        return int(text) if text.isdigit() else float(text.replace(",", "."))
    except ValueError:
        return nan
