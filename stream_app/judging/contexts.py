"""The `contexts` table: each admitted line, in its match's partition.

A line is written once, under its message's name, with its position in the admitted topic. So a
repeat is known by its key, and a replayed line finds exactly the lines that came before it.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.contract.propensity import is_erased
from stream_app.contract.utterances import Line
from stream_app.kafka.shard import Changes, Entries, Shard, Update
from stream_app.moderation.context import KEPT_LINES


class LineRow(NamedTuple):
    """Under `line/PLAYER/MESSAGE`. Names in keys, and `match`, are digests."""

    version: int
    expires_at: int
    match: str
    position: int
    judged_at: int
    message_id: str
    player_id: str
    sent_at: int
    team: str | None
    channel: str | None
    text: str


_LINE = slice(LineRow._fields.index(Line._fields[0]), None)


def line_key(player: str, message: str) -> bytes:
    return f"line/{player}/{message}".encode()


def _order_prefix(match: str) -> bytes:
    return f"~order/{match}/".encode()


class ContextShard(Shard):
    kinds = Shard.kinds | {b"line": LineRow}  # type: ignore[operator]

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._recent: OrderedDict[str, list[Line]] = OrderedDict()

    def kept_lines(self, match: str, position: int) -> list[Line]:
        """A match's last lines before `position`. The caller extends the list, which is cached."""
        lines = self._recent.get(match)
        if lines is None:
            entries = self.below(_order_prefix(match), b"%020x" % position, KEPT_LINES)
            rows = self.rows([key for _, key in reversed(entries)]) if entries else []
            lines = self._recent[match] = [Line._make(row[_LINE]) for row in rows]
        else:
            self._recent.move_to_end(match)
        return lines

    def trim_cache(self, matches: int, unwritten: Changes | None = None) -> None:
        """The matches of `unwritten` lines stay, since the disk could not bring them back."""
        if len(self._recent) > matches:
            kept = {row.match for row in (unwritten or {}).values()}
            while len(self._recent) > matches and next(iter(self._recent)) not in kept:
                self._recent.popitem(last=False)

    def derive(self, updates: Sequence[Update]) -> Entries:
        entries: Entries = {}
        for key, old, new in updates:
            if type(old) is LineRow:
                entries[_order_prefix(old.match) + b"%020x" % old.position] = None
                if new is None:
                    self._recent.pop(old.match, None)
            if type(new) is LineRow:
                entries[_order_prefix(new.match) + b"%020x" % new.position] = key
        return entries

    def erasure_steps(self, player: str, erased_at: int) -> Iterator[Changes]:
        for entries in self.steps(line_key(player, "")):
            rows = ((key, self.decode(key, value)) for key, value in entries)
            yield {key: None for key, r in rows if is_erased(r.sent_at, r.judged_at, erased_at)}
