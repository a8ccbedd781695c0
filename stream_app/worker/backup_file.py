"""A backup: gzipped MessagePack frames, each after its length. A header comes first, then rows."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from stream_app.contract.errors import UserError

_MAGIC = b"Matchwarden backup 1\n"


class Header(msgspec.Struct):
    made_at: int
    chat_topic: str
    # All chat below these offsets is in the rows.
    chat_offsets: dict[int, int]
    # The policies topic's records, oldest first.
    policies: list[bytes]


class Entry(msgspec.Struct, array_like=True):
    # A row that is no one player's goes to every partition of both tables.
    player_id: str | None
    key: bytes
    value: bytes


@contextmanager
def writing(path: Path, header: Header) -> Iterator[Callable[[Entry], None]]:
    """The file appears only once it is whole, and only its owner can read it."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with partial.open("wb") as raw:
            with gzip.GzipFile("", "wb", 3, raw) as file:

                def write(frame: Header | Entry) -> None:
                    encoded = msgspec.msgpack.encode(frame)
                    file.write(len(encoded).to_bytes(4) + encoded)

                file.write(_MAGIC)
                write(header)
                yield write
            raw.flush()
            os.fsync(raw.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def read(path: Path) -> tuple[Header, Iterator[Entry]]:
    frames = _frames(path)
    header = msgspec.msgpack.decode(next(frames), type=Header)
    return header, (msgspec.msgpack.decode(frame, type=Entry) for frame in frames)


def check(path: Path) -> None:
    """gzip's checksum is at the end, so this reads it all."""
    for _ in _frames(path):
        pass


def _frames(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise UserError(f"{path} is no backup that this Matchwarden can read.")
            while length := file.read(4):
                yield file.read(int.from_bytes(length))
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path} is damaged, or is no backup: {error}") from None
