"""What a policy file may say. Every key is optional, and an absent one is inherited."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from stream_app.contract.errors import UserError, describe
from stream_app.contract.verdicts import Action
from stream_app.text.terms import term_of


def _term(text: str) -> str:
    if not term_of(text):
        raise PydanticCustomError("term", "should hold a word, a sign or an emoji")
    if text.endswith("*") and text[-2:-1].isalpha():
        raise PydanticCustomError("term", "terms are whole words, so list each form instead of *")
    return text


_Terms = list[Annotated[str, Field(max_length=200), AfterValidator(_term)]]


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

    @model_validator(mode="after")
    def _disjoint(self) -> "TermsTable":
        allowed = set(map(term_of, self.allow))
        for text in self.deny:
            if term_of(text) in allowed:
                raise PydanticCustomError("terms", "{term} is in allow and deny", {"term": text})
        return self


class Categories(_Table, frozen=True):
    """The gravest first, which is the order of a verdict's reasons."""

    threat: CategoryTable = CategoryTable()
    self_harm_incitement: CategoryTable = CategoryTable()
    hate: CategoryTable = CategoryTable()
    sexual: CategoryTable = CategoryTable()
    insult: CategoryTable = CategoryTable()
    taunt: CategoryTable = CategoryTable()
    profanity: CategoryTable = CategoryTable()
    self_harm: CategoryTable = CategoryTable()


class Scope(_Table, frozen=True):
    """What holds everywhere, in one game or on one channel."""

    categories: Categories = Categories()
    toxicity: RuleTable = RuleTable()
    terms: TermsTable = TermsTable()
    unassessed: UnassessedTable = UnassessedTable()


class GameScope(Scope, frozen=True):
    channels: dict[str, Scope] = {}


class PolicyFile(GameScope, frozen=True):
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    extends: Literal["default", "strict", "mature"] = "default"
    games: dict[str, GameScope] = {}


def parse_policy_file(fields: dict[str, Any]) -> PolicyFile:
    """Refuse each mistake with its key."""
    try:
        return PolicyFile.model_validate(fields)
    except ValidationError as error:
        keys = [
            key
            for table in (PolicyFile, Categories, CategoryTable, TermsTable)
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
