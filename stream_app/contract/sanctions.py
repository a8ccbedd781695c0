"""What the sanctions topic carries, and a player's standing."""

from typing import Literal

from msgspec import Struct

from stream_app.contract.verdicts import Moment

# Only a moderator bans.
Step = Literal["warn", "mute", "refer", "ban"]


class CitedMessage(Struct):
    """A line behind a sanction."""

    message_id: str
    match_id: str
    offences: list[str]
    # Null for a line that was never flagged, of which only the counts were kept.
    sent_at: Moment | None
    text: str | None


class Sanction(Struct, kw_only=True):
    """A step against a player, or its lift. Each may appear twice, with the same `sanction_id`."""

    kind: Literal["sanction", "lift"]
    sanction_id: str
    player_id: str
    game: str | None
    step: Step
    # When a mute or a ban ends. Null for the other steps, and for a ban without end.
    until: Moment | None
    # The player's, when it was decided.
    points: float
    # Those that weigh most. Of a lift, the one that was overturned.
    messages: list[CitedMessage]
    # Null where the ladder decided.
    moderator: str | None
    note: str | None
    decided_at: Moment
    schema_version: int


class PastSanction(Struct):
    sanction: Sanction
    lift: Sanction | None
    in_force: bool


class Standing(Struct):
    """A player's points in one game, and the mute or ban that is in force there."""

    player_id: str
    game: str | None
    points: float
    sanction: Sanction | None
    # The points in each game in which the player has lines or sanctions. The empty name is none.
    games: dict[str, float]
    as_of: Moment
