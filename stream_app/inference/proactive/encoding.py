"""How the proactive method lays out a line and its context, in training and in serving."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from tokenizers import Tokenizer

from stream_app.contract.utterances import Utterance
from stream_app.text.normalising import normalise

Scope = Literal["none", "own", "everyone"]
Separator = Literal["full-stop", "token", "sender"]
# The token ids of each input that one line needs.
Inputs = list[list[int]]

_LINE_TOKEN = "<|line|>"
# The last of each stands for all further teams or players.
_TEAM_TOKENS = [f"<|team{number}|>" for number in range(4)]
_PLAYER_TOKENS = [f"<|player{number}|>" for number in range(10)]
ADDED_TOKENS: dict[Separator, list[str]] = {
    "full-stop": [],
    "token": [_LINE_TOKEN],
    "sender": _TEAM_TOKENS + _PLAYER_TOKENS,
}


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    scope: Scope = "own"
    separator: Separator = "sender"
    max_tokens: int = Field(default=128, ge=16)
    # Whether disguises and markup are undone first. The paper reads chat as it was typed.
    normalise: bool = True
    # The paper puts the judged line last, where nothing but its place tells it from the others.
    judged_first: bool = False


class ContextEncoder:
    """Earlier lines, then the judged one, cut from the left."""

    def __init__(self, tokenizer_json: str, layout: Layout) -> None:
        self._layout = layout
        self._tokenizer = tokenizer = Tokenizer.from_str(tokenizer_json)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A player who types a sender token must not pass a line off as another's.
        tokenizer.encode_special_tokens = True
        probe = tokenizer.encode("a")
        body = [index for index, special in enumerate(probe.special_tokens_mask) if not special]
        self._opening: list[int] = probe.ids[: body[0]]
        self._closing: list[int] = probe.ids[body[-1] + 1 :]
        self._room = layout.max_tokens - len(self._opening) - len(self._closing)
        self._added = {
            token.content: id_ for id_, token in tokenizer.get_added_tokens_decoder().items()
        }
        self._between: list[int] = []
        if layout.separator == "full-stop":
            self._between = tokenizer.encode(".", add_special_tokens=False).ids
        elif layout.separator == "token":
            self._between = [self._added[_LINE_TOKEN]]
        self._earlier_tokens = lru_cache(maxsize=8192)(self._tokens)

    def encode(self, utterance: Utterance) -> Inputs:
        """The model's inputs. A line too long for one is covered by several, which overlap."""
        sender, text = self._sender(0, 0), self._tokens(utterance.event.text)
        width = self._room - len(sender)
        if len(text) > width:
            starts = [*range(0, len(text) - width, width * 3 // 4), len(text) - width]
            return [self._framed(sender + text[start : start + width]) for start in starts]
        body = sender + text
        judged = len(body)
        for sender, text in self._earlier(utterance):
            spare = self._room - len(body) - len(sender) - len(self._between)
            if spare <= 0:
                break
            # A line that is cut keeps its sender.
            body = sender + text[-spare:] + self._between + body
        if self._layout.judged_first and judged < len(body):
            body = (body[-judged:] + self._closing + body[:-judged])[: self._room]
        return [self._framed(body)]

    def share(self, text: str) -> float:
        """How much of one input a line takes up."""
        marks = len(self._sender(0, 0)) + len(self._between)
        return (marks + len(self._tokens(text))) / self._room

    def _earlier(self, utterance: Utterance) -> Iterator[tuple[list[int], list[int]]]:
        """The sender tokens and text of each line in scope, newest first."""
        event, scope = utterance.event, self._layout.scope
        players, teams = {event.player_id: 0}, {event.team: 0}
        for line in reversed(() if scope == "none" else utterance.context):
            if line.player_id == event.player_id:
                yield self._sender(0, 0), self._earlier_tokens(line.text)
            elif scope == "everyone":
                player = players.setdefault(line.player_id, len(players))
                # Where a log names no teams, nobody is known to be a team-mate.
                team = 1 if line.team is None else teams.setdefault(line.team, len(teams))
                yield self._sender(team, player), self._earlier_tokens(line.text)

    def _sender(self, team: int, player: int) -> list[int]:
        if self._layout.separator != "sender":
            return []
        return [
            self._added[_TEAM_TOKENS[min(team, len(_TEAM_TOKENS) - 1)]],
            self._added[_PLAYER_TOKENS[min(player, len(_PLAYER_TOKENS) - 1)]],
        ]

    def _tokens(self, text: str) -> list[int]:
        if self._layout.normalise:
            text = normalise(text)
        # The space gives a line's first word the token that it has in mid-sentence.
        ids: list[int] = self._tokenizer.encode(" " + text, add_special_tokens=False).ids
        return ids

    def _framed(self, body: list[int]) -> list[int]:
        return self._opening + body + self._closing
