"""Keeping players' text from steering the terminal that shows it."""

import re
from collections.abc import Iterable
from typing import Any

import orjson

# Beyond the controls that JSON escapes anyway: DEL, C1, line separators and bidi controls.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f\ud800-\udfff{_UNSAFE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
# Their first bytes in UTF-8, which are far quicker to look for.
_UNSAFE_LEADS = (b"\x7f", b"\xc2", b"\xd8", b"\xe2")


def printable(text: str) -> str:
    """Text with what could steer a terminal spelled out, as in `\\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda found: ascii(found[0])[1:-1], text)


def json_lines(records: Iterable[Any]) -> bytes:
    """JSON Lines that parse to the same values and cannot steer a terminal."""
    lines = [orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records]
    return b"".join(
        [line if line.isascii() and 0x7F not in line else _escaped(line) for line in lines]
    )


def _escaped(line: bytes) -> bytes:
    if not any(lead in line for lead in _UNSAFE_LEADS):
        return line
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode()
