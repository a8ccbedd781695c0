"""Judging chat and names in the caller's process."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from msgspec import to_builtins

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

    def moderate(self, lines: Iterable[str | Mapping[str, Any]]) -> list[dict[str, Any]]:
        """A verdict for each, in order. A string stands alone, and an event has its context."""
        now, moderator = now_ms(), self._moderator
        events = [_event(number, line, now) for number, line in enumerate(_listed(lines))]
        said = list(utterances(events, moderator.policy))
        return [
            to_builtins(verdict)
            for start in range(0, len(said), _BATCH)
            for verdict in moderator.judge(said[start : start + _BATCH], now)
        ]

    def names(self, names: Iterable[str], game: str | None = None) -> list[dict[str, Any]]:
        """For each player's or guild's name, in order: `allowed`, `categories` and `reasons`."""
        return list(map(to_builtins, judge_names(self._moderator, _listed(names), game)))


def _listed(items: Iterable[Any]) -> list[Any]:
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
