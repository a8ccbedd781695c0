"""Judging chat and names in the caller's process."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from matchwarden.frames import Frame, frame_events
from matchwarden.verdicts import NameVerdict, Verdict
from stream_app.chatlogs.contexts import utterances
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event, parse_event
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.names import judge_names

_BATCH = 4096


class Moderator:
    """Loads a model and a policy once. Call it from one thread at a time."""

    def __init__(
        self, policy: str | PathLike[str] = "default", model: str | PathLike[str] | None = None
    ) -> None:
        """`policy` is a shipped one's name or a TOML file, and `model` is a bundle's folder."""
        settings = ModeratorSettings(None if model is None else Path(model), fspath(policy))
        self._moderator = load_moderator(settings)

    def moderate(
        self,
        lines: Iterable[str | Mapping[str, Any]] | Frame,
        columns: Mapping[str, str] | None = None,
    ) -> list[Verdict]:
        """A verdict for each, in order. A string stands alone, and an event has its context.

        Of a DataFrame, `columns` says which fills each field, where their names do not.
        """
        now = now_ms()
        if isinstance(lines, Frame) and len(getattr(lines, "shape", "..")) == 2:
            return self._judge(frame_events(lines, columns or {}, now), now)
        if columns:
            raise UserError("`columns` is for a DataFrame.")
        return self._judge([_event(at, line, now) for at, line in enumerate(_listed(lines))], now)

    def conversation(
        self, lines: Iterable[tuple[str, str]], game: str | None = None
    ) -> list[Verdict]:
        """A verdict for each pair of a player and a text, as one match with a line a second."""
        pairs, now, events = _listed(lines), now_ms(), []
        for at, pair in enumerate(pairs):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise UserError(f"Item {at} should be a pair of a player and a text.")
            event: dict[str, object] = {"message_id": at, "match_id": "conversation", "game": game}
            event |= {
                "player_id": pair[0],
                "text": pair[1],
                "sent_at": now - 1000 * (len(pairs) - at),
            }
            events.append(_event(at, event, now))
        return self._judge(events, now)

    def names(self, names: Iterable[str], game: str | None = None) -> list[NameVerdict]:
        """For each player's or guild's name, in order: `allowed`, `categories` and `reasons`."""
        return list(map(to_builtins, judge_names(self._moderator, _listed(names), game)))

    def _judge(self, events: list[Event], now: int) -> list[Verdict]:
        moderator = self._moderator
        said = list(utterances(events, moderator.policy))
        return [
            to_builtins(verdict)
            for start in range(0, len(said), _BATCH)
            for verdict in moderator.judge(said[start : start + _BATCH], now)
        ]


def _listed(items: Any) -> list[Any]:
    # These iterate too, over letters, keys or column names, which would all be judged clean.
    if isinstance(items, str | bytes | Mapping) or hasattr(items, "columns"):
        raise UserError(f"Give a list, not one {type(items).__name__}.")
    return list(items)


def _event(number: int, line: str | Mapping[str, Any], now: int) -> Event:
    if isinstance(line, str):
        ids = dict.fromkeys(("message_id", "match_id", "player_id"), str(number))
        line = {**ids, "text": line, "sent_at": now}
    if not isinstance(line, Mapping):
        raise UserError(f"Item {number} should be a string or an event, not {type(line).__name__}.")
    try:
        return parse_event(dict(line))
    except UserError as error:
        raise UserError(f"Item {number}: {error}") from None
