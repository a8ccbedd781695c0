"""What a policy file may say. Every key is optional, and an absent one is inherited."""

import re
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from stream_app.contract.errors import UserError, describe
from stream_app.contract.scores import OFFENCES
from stream_app.contract.utterances import SeenBy
from stream_app.contract.verdicts import Action
from stream_app.text.patterns import Patterns
from stream_app.text.terms import term_of

# The points of a line that a moderator finds toxic, and that no category explains.
CONFIRMED = "confirmed"
LONGEST_MUTE_MINUTES = 30 * 24 * 60


def _term(text: str) -> str:
    if not term_of(text):
        raise PydanticCustomError("term", "should hold a word, a sign or an emoji")
    if text.endswith("*") and text[-2:-1].isalpha():
        raise PydanticCustomError("term", "terms are whole words, so list each form instead of *")
    return text


_Terms = list[Annotated[str, Field(max_length=200), AfterValidator(_term)]]


def _patterns(patterns: list[str]) -> list[str]:
    try:
        if patterns:
            Patterns(patterns)
    except ValueError as error:
        raise PydanticCustomError("patterns", "{cause}", {"cause": str(error)}) from None
    return patterns


def _domain(text: str) -> str:
    if not re.fullmatch(r"\*|(?:[\w-]+\.)*[\w-]+", text):
        raise PydanticCustomError("domain", "should be a bare domain, such as example.com")
    return text.lower()


_Patterns = Annotated[
    list[Annotated[str, Field(max_length=500)]], Field(max_length=200), AfterValidator(_patterns)
]
_Domains = list[Annotated[str, Field(max_length=253), AfterValidator(_domain)]]
Shipped = Literal["default", "strict", "mature", "children"]


class _Table(BaseModel, frozen=True, strict=True, extra="forbid"):
    @model_validator(mode="before")
    @classmethod
    def _is_table(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise PydanticCustomError("table", "should be a table")
        return value


class Consequences(_Table, frozen=True):
    action: Action | None = None
    toxic: bool | None = None
    review: bool | None = None


class RuleTable(Consequences, frozen=True):
    threshold: Annotated[float, Field(gt=0, le=1)] | None = None


class CategoryTable(RuleTable, frozen=True):
    # From here up to the threshold, a line goes to review and nothing else happens to it.
    review_from: Annotated[float, Field(gt=0, le=1)] | None = None


class UnassessedTable(_Table, frozen=True):
    """For a line in a script or language that the model cannot judge. It never counts."""

    action: Literal["allow", "block"] | None = None
    review: bool | None = None


class TermsTable(Consequences, frozen=True):
    """The consequences are those of a denied term."""

    allow: _Terms = []
    deny: _Terms = []
    # What matches one of these is a denied term too.
    patterns: _Patterns = []

    @model_validator(mode="after")
    def _disjoint(self) -> "TermsTable":
        allowed = set(map(term_of, self.allow))
        for text in self.deny:
            if term_of(text) in allowed:
                raise PydanticCustomError("terms", "{term} is in allow and deny", {"term": text})
        return self


class LinksTable(Consequences, frozen=True):
    """The consequences are those of a denied link."""

    allow: _Domains = []
    deny: _Domains = []

    @model_validator(mode="after")
    def _disjoint(self) -> "LinksTable":
        if both := sorted(set(self.allow).intersection(self.deny)):
            raise PydanticCustomError("links", "{domain} is in allow and deny", {"domain": both[0]})
        return self


class GroomingTable(CategoryTable, frozen=True):
    @field_validator("toxic")
    @classmethod
    def _never_counts(cls, toxic: bool | None) -> bool | None:
        if toxic:
            raise PydanticCustomError(
                "grooming", "its signals are for a moderator, and never count"
            )
        return toxic


class Categories(_Table, frozen=True):
    """The gravest first, which is the order of a verdict's reasons."""

    threat: CategoryTable = CategoryTable()
    self_harm_incitement: CategoryTable = CategoryTable()
    hate: CategoryTable = CategoryTable()
    sexual: CategoryTable = CategoryTable()
    doxxing: CategoryTable = CategoryTable()
    grooming: GroomingTable = GroomingTable()
    scam: CategoryTable = CategoryTable()
    insult: CategoryTable = CategoryTable()
    taunt: CategoryTable = CategoryTable()
    profanity: CategoryTable = CategoryTable()
    self_harm: CategoryTable = CategoryTable()
    personal_data: CategoryTable = CategoryTable()
    prying: CategoryTable = CategoryTable()
    spam: CategoryTable = CategoryTable()


class Scope(_Table, frozen=True):
    """What holds everywhere, in one game or on one channel."""

    categories: Categories = Categories()
    toxicity: RuleTable = RuleTable()
    terms: TermsTable = TermsTable()
    links: LinksTable = LinksTable()
    unassessed: UnassessedTable = UnassessedTable()


class ChannelScope(Scope, frozen=True):
    seen_by: SeenBy | None = None


class RungTable(_Table, frozen=True):
    # There is no `ban`, which is for a moderator alone.
    step: Literal["warn", "mute", "refer"]
    points: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    minutes: Annotated[int, Field(ge=1, le=LONGEST_MUTE_MINUTES)] | None = None

    @model_validator(mode="after")
    def _only_a_mute_lasts(self) -> "RungTable":
        if (self.step == "mute") != (self.minutes is not None):
            raise PydanticCustomError("rung", "a mute needs minutes, and no other step has any")
        return self


def _rising(ladder: list[RungTable]) -> list[RungTable]:
    if any(low.points >= high.points for low, high in pairwise(ladder)):
        raise PydanticCustomError("ladder", "each step needs more points than the one before")
    return ladder


_Weighed = Literal[(*OFFENCES, CONFIRMED)]  # type: ignore[valid-type]


class StandingTable(_Table, frozen=True):
    half_life_days: Annotated[float, Field(ge=0.01, le=365)] | None = None
    points: dict[_Weighed, Annotated[float, Field(ge=0, le=1e6)]] = {}
    # It takes the place of the inherited one. An empty one sanctions nobody.
    ladder: Annotated[list[RungTable], Field(max_length=20), AfterValidator(_rising)] | None = None


class GameScope(Scope, frozen=True):
    standing: StandingTable = StandingTable()
    extends: Shipped | None = None
    channels: dict[str, ChannelScope] = {}


class PolicyFile(GameScope, frozen=True):
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    extends: Shipped = "default"
    games: dict[str, GameScope] = {}


def parse_policy_file(fields: dict[str, Any]) -> PolicyFile:
    """Refuse each mistake with its key."""
    try:
        return PolicyFile.model_validate(fields)
    except ValidationError as error:
        keys = [
            key
            for table in (
                PolicyFile,
                Categories,
                CategoryTable,
                TermsTable,
                ChannelScope,
                StandingTable,
                RungTable,
            )
            for key in table.model_fields
        ]
        hints = [
            f" Did you mean {close}?"
            for fault in error.errors()
            if fault["type"] == "extra_forbidden" and fault["loc"][-1] not in keys
            for close in get_close_matches(str(fault["loc"][-1]).lower(), keys, n=1)
        ]
        faults = describe(error).replace("Extra inputs are not permitted", "unknown key")
        raise UserError(faults + "." + "".join(hints)) from None
