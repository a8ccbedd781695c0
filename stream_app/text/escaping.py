"""Keeping players' text from steering the terminal that shows it."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

# Beyond the controls that JSON escapes anyway: DEL, C1, line separators and bidi controls.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f\ud800-\udfff{_UNSAFE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")


def printable(text: str) -> str:
    """Text with what could steer a terminal spelled out, as in `\\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda found: ascii(found[0])[1:-1], text)


def json_line(record: Any) -> bytes:
    """A line of JSON that parses to the same value and cannot steer a terminal."""
    line = msgspec.json.encode(record) + b"\n"
    if not (0x7F in line or 0xC2 in line or 0xD8 in line or 0xE2 in line):  # Their first bytes.
        return line
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode()


def json_lines(records: Iterable[Any]) -> bytes:
    return b"".join(map(json_line, records))
