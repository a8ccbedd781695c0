"""All that the tables hold of one player, as it may be handed to them."""

from msgspec import Struct

from stream_app.contract.sanctions import PastSanction, Standing
from stream_app.contract.verdicts import EvidenceLine, Moment, Verdict


class CountedMessage(Struct):
    """Of most messages only this is kept."""

    game: str | None
    # When its hour starts.
    hour: Moment
    # A hash of its ids.
    fingerprint: str
    assessed: bool
    toxic: bool
    offences: list[str]


class Decision(Struct):
    toxic: bool
    note: str | None
    corrected_at: Moment


class OwnCase(Struct):
    game: str | None
    match_id: str
    message_id: str
    # Its context holds the player's own lines alone.
    verdict: Verdict | None
    other_texts: list[str]
    decisions: list[Decision]
    reported_at: list[Moment]


class OwnLine(Struct, frozen=True):
    message_id: str
    sent_at: Moment
    team: str | None
    channel: str | None
    text: str


def own_line(line: EvidenceLine) -> OwnLine:
    return OwnLine(line.message_id, line.sent_at, line.team, line.channel, line.text)


class OwnReport(Struct):
    game: str | None
    match_id: str
    note: str | None
    reported_at: Moment


class Traces(Struct):
    """What cases and live matches hold of a player, in any partition."""

    lines: list[OwnLine]
    reports: list[OwnReport]


class OwnRows(Struct):
    """What a player's own partition holds."""

    erased_at: Moment | None
    standing: Standing
    sanctions: list[PastSanction]
    messages: list[CountedMessage]
    cases: list[OwnCase]


class PlayerData(OwnRows):
    """It names no other player and no moderator, and holds no other player's words."""

    player_id: str
    # The player's lines that cases quote, or that live matches keep as context.
    lines: list[OwnLine]
    reports_made: list[OwnReport]
