"""The rows of JSON Lines, or of one document: an array, or an object with a list of lines."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from stream_app.chatlogs.columns import could_be, plain
from stream_app.chatlogs.lines import MAX_LINE, TOO_LONG, name_of, read_lines
from stream_app.chatlogs.raw import WRONG_ENCODING, BadRow, CheckHeader, Header, Lines, RawRow
from stream_app.contract.errors import UserError

# In characters. A document is read whole, which takes about ten times its size in memory.
MAX_DOCUMENT = 200_000_000
_LISTS = ("chat", "chatlog", "messages", "comments", "lines")
_Record = dict[str, Any]


def json_rows(
    path: Path, encoding: str, lines: Lines, check_header: CheckHeader
) -> Iterator[RawRow | BadRow]:
    records: Iterator[tuple[int, Any]]
    first = next(lines)
    lines, record = chain([first], lines), _parsed(first[1])
    if type(record) is not dict and _is_document(first[1], record):
        if len(first[1]) == MAX_LINE and path.is_file():
            lines = read_lines(path, encoding, longest=MAX_DOCUMENT + 1)
        document = _document(path, lines)
        records = enumerate(document if type(document) is list else [document], 1)
    else:
        records = ((number, _parsed(line)) for number, line in lines if not line.isspace())
    yield from _Rows(path, check_header).of(records)


def _parsed(line: str) -> Any:
    """Its value, or else an error that says why it has none."""
    try:
        return from_json(line.encode())
    except UnicodeError:
        return UserError(WRONG_ENCODING)
    except ValueError as error:
        cause = f"not JSON: {str(error).partition(' at line')[0]}"
        return UserError(TOO_LONG if len(line) == MAX_LINE else cause)


def _is_document(line: str, value: Any) -> bool:
    """Rather than JSON Lines whose first row is bad."""
    if type(value) is list:
        return all(type(each) is dict for each in value[:1])
    if line.lstrip().startswith("["):
        return line.strip()[1:].lstrip()[:1] in ("", "{")
    return line.lstrip().startswith("{") and (line.rstrip()[-1] in "{[" or len(line) == MAX_LINE)


def _document(path: Path, lines: Lines) -> Any:
    parts, size = [], 0
    for _, line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise UserError(
                f"{name_of(path)} is one JSON document of over {MAX_DOCUMENT:,} characters: "
                "make it JSON Lines, as with jq -c '.[]'"
            )
    try:
        return from_json("".join(parts).encode())
    except UnicodeError:
        raise UserError(f"{name_of(path)} is {WRONG_ENCODING}") from None
    except ValueError as error:
        cut = (
            f"a line is {TOO_LONG}, so give it as a file" if MAX_LINE in map(len, parts) else error
        )
        raise UserError(f"{name_of(path)} is not valid JSON: {cut}") from None


class _Rows:
    def __init__(self, path: Path, check_header: CheckHeader) -> None:
        self._path, self._check_header = path, check_header
        self._header, self._is_whole = Header((), None), False
        # Where that header has names that the text could have.
        self._texts: list[str] = []
        self._places = count(1)

    def of(self, records: Iterator[tuple[int, Any]]) -> Iterator[RawRow | BadRow]:
        for number, record in records:
            if type(record) is dict and (lines := self._lines_in(record)) is not None:
                shared = dict(_shared(record))
                for line in lines:
                    yield self._row(0, shared | line if type(line) is dict else line)
            else:
                yield self._row(number, record)

    def _row(self, number: int, record: Any) -> RawRow | BadRow:
        place = next(self._places)
        if type(record) is not dict:
            cause = str(record) if isinstance(record, UserError) else "not a JSON object"
            return BadRow(number or place, cause)
        self._note(record)
        return RawRow(number or place, self._header, list(record.values()), place)

    def _note(self, record: _Record) -> None:
        if (names := tuple(record)) != self._header.names:
            self._header, self._is_whole = Header(names, None), self._passes(names)
            self._texts = [name for name in names if could_be(name) == "text"]

    def _passes(self, names: tuple[str, ...]) -> bool:
        try:
            self._check_header(Header(names, None))
        except UserError:
            return False
        return True

    def _lines_in(self, record: _Record) -> list[Any] | None:
        """The list of lines of a record that is no line itself."""
        self._note(record)
        texts = {type(record[name]) for name in self._texts}
        if list not in texts and (texts or self._is_whole):
            return None
        lists = {
            name: value
            for name, value in record.items()
            if type(value) is list and (type(value[0]) is dict if value else plain(name) in _LISTS)
        }
        shared = tuple(dict(_shared(record)))
        fitting = [
            n for n, lines in lists.items() if lines and self._passes((*{*shared, *lines[0]},))
        ]
        named = [name for name in fitting or lists if plain(name) in _LISTS]
        chosen = named or fitting or list(lists)
        if len(chosen) > 1:
            raise UserError(
                f"{name_of(self._path)} has the lists {', '.join(chosen[:20])}: "
                "keep the one that holds the chat, as with jq -c '.NAME[]'"
            )
        return lists[chosen[0]] if chosen else None


def _shared(record: _Record) -> Iterator[tuple[str, Any]]:
    """What stands beside a list holds for each of its lines. `channel.id` names an object's key."""
    for name, value in record.items():
        if type(value) is dict:
            yield from ((f"{name}.{key}", inner) for key, inner in value.items())
        elif type(value) is not list and could_be(name) not in ("text", "message_id", "sent_at"):
            yield name, value
