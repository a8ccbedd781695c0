"""The queries and bodies that the routes accept."""

from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt

from stream_app.clock import now_ms
from stream_app.contract.cases import CASE_CATEGORIES, ReviewState
from stream_app.contract.errors import UserError
from stream_app.contract.events import MAX_ID, MAX_NAME, MAX_TEXT, Event, Id, OptionalId, Time
from stream_app.contract.propensity import HOUR_MS, KEPT_WEEKS, MIN_MESSAGES, WEEK_HOURS, window
from stream_app.contract.scores import OFFENCES
from stream_app.ledger.exports import rfc_3339
from stream_app.moderation.context import KEPT_LINES
from stream_app.policy.file import LONGEST_MUTE_MINUTES

# The longest event, with every character escaped as a surrogate pair, takes well under this.
MAX_BODY = 256 * 1024
# A part of a batch is written anew for its owner, which can lengthen it.
FORWARDED_BODY = 3 * MAX_BODY
MAX_BATCH = 1000
MAX_RANKED = 1000
MAX_CASES = 200
WEEK_MS = WEEK_HOURS * HOUR_MS
_OLDEST_MS = (KEPT_WEEKS - 1) * WEEK_MS

_Offence = Literal[OFFENCES]  # type: ignore[valid-type]
_CaseCategory = Literal[CASE_CATEGORIES]  # type: ignore[valid-type]
_Note = Annotated[str, Field(max_length=2000)] | None


def player_path(player_id: str) -> str:
    """Dots are escaped too, since `.` and `..` mean something in a path."""
    return "/v1/players/" + quote(player_id, safe="").replace(".", "%2E")


def is_kept(until: int, now: int) -> bool:
    """Whether all of the week up to `until` is."""
    return window(until).start >= window(now - _OLDEST_MS).start


class Query(BaseModel):
    # A misspelt filter must not pass for no filter.
    model_config = ConfigDict(extra="forbid")


class GameQuery(Query):
    game: str | None = Field(
        None, max_length=MAX_ID, description="One game alone. Empty is for messages that name none."
    )


class RulesQuery(GameQuery):
    channel: OptionalId = None


class WeekQuery(GameQuery):
    until: Time | None = Field(
        None, description="The week ends with this time's hour. Epoch milliseconds, or RFC 3339."
    )
    weeks_ago: int = Field(0, ge=0, le=10_000, description="Moves `until` back by whole weeks.")

    def end(self) -> int:
        """The week's `until`, if the whole week is still kept."""
        now = now_ms()
        until = (self.until or now) - self.weeks_ago * WEEK_MS
        if not is_kept(until, now):
            raise UserError(
                f"That week starts before the {KEPT_WEEKS} weeks that are kept. "
                f"The earliest `until` is {rfc_3339(window(now - _OLDEST_MS)[-1] * HOUR_MS)}."
            )
        return until


class RankingQuery(WeekQuery):
    format: Literal["json", "jsonl", "csv", "parquet"] = Field(
        "json",
        description="`json` is the ranking. The others export it if `limit` is given, or else "
        "every player, unordered.",
    )
    min_messages: int | None = Field(
        None,
        ge=0,
        description=f"By default {MIN_MESSAGES}, 1 for a severe category, and 0 in an export.",
    )
    limit: int = Field(100, ge=1, le=MAX_RANKED, description="The length of the ranking.")
    category: _Offence | None = Field(None, description="Rank by these offences alone.")


class SummaryQuery(WeekQuery):
    min_messages: int = Field(MIN_MESSAGES, ge=0, description="For a place in the histogram.")


class PlayerQuery(GameQuery):
    player_id: Id


class TrendQuery(WeekQuery):
    player_id: Id


class ErasureQuery(Query):
    erased_at: int = Field(description="As the DELETE returned it.")


class CasesQuery(GameQuery):
    player_id: Id | None = None
    state: ReviewState | None = None
    category: _CaseCategory | None = None
    match_id: Id | None = None
    message_id: Id | None = None
    order: Literal["urgency", "newest"] | None = Field(
        None, description="By default `urgency` for all players' pending cases, or else `newest`."
    )
    before: str | None = Field(None, max_length=256, description="The previous page's `next`.")
    limit: int = Field(50, ge=1, le=MAX_CASES)


class CorrectionRequest(BaseModel):
    """A moderator's decision on the message with these ids."""

    message_id: Id
    match_id: Id
    player_id: Id
    game: OptionalId = None
    toxic: StrictBool
    moderator: OptionalId = Field(None, description="Needed unless the token is a moderator's own.")
    note: _Note = None
    replaces: StrictInt | None = Field(
        None,
        description="The `corrected_at` of the decision that you saw, or null for none. If "
        "another stands, the reply is 409. Without this key, the latest decision stands.",
    )
    judged_at: StrictInt | None = Field(
        None,
        description="That of the verdict that you saw. If the line has since been edited into "
        "something worse, the reply is 409.",
    )


class ReportRequest(BaseModel):
    """One player's report of another, whose id is `player_id`."""

    reporter_id: Id
    player_id: Id
    match_id: Id
    game: OptionalId = None
    message_id: OptionalId = None
    note: Annotated[str, Field(max_length=500)] | None = None


class SanctionRequest(BaseModel):
    """A moderator's own sanction."""

    # A misspelt length must not pass for a ban without end.
    model_config = ConfigDict(extra="forbid")

    player_id: Id
    game: OptionalId = None
    step: Literal["warn", "mute", "ban"]
    minutes: Annotated[StrictInt, Field(ge=1, le=122 * LONGEST_MUTE_MINUTES)] | None = Field(
        None, description="A mute needs them. A ban without them has no end."
    )
    moderator: OptionalId = None
    note: _Note = None
    sanction_id: OptionalId = Field(
        None, description="Choose one, and a retry imposes nothing more."
    )


class LiftRequest(BaseModel):
    player_id: Id
    sanction_id: Id
    moderator: OptionalId = None
    note: _Note = None


class Batch(BaseModel):
    """Events of any matches. Those of one match are judged in this order."""

    events: list[Event] = Field(max_length=MAX_BATCH)


class ChangeQuery(Query):
    by: OptionalId = Field(None, description="Who changes it, unless the token is their own.")
    note: str | None = Field(None, max_length=500)


class PublishQuery(ChangeQuery):
    replaces: int | None = Field(None, ge=0, description="The number that you read, or else 409.")


class RollbackQuery(ChangeQuery):
    to: int | None = Field(
        None, ge=0, description="By default the one before. 0 is each worker's own --policy."
    )


class TrialLine(BaseModel):
    player_id: Id
    text: Annotated[str, Field(strict=True, max_length=MAX_TEXT)]
    team: OptionalId = None
    channel: OptionalId = None
    recipient_id: OptionalId = None


class NameRequest(BaseModel):
    """A player's or a guild's name."""

    name: Annotated[str, Field(strict=True, min_length=1, max_length=MAX_NAME)]
    game: OptionalId = None


class Trial(BaseModel):
    """A conversation to judge as one match, oldest line first."""

    lines: list[TrialLine] = Field(min_length=1, max_length=KEPT_LINES)
    game: OptionalId = None
