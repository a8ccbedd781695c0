"""Verdicts as the contract's JSON reads. docs/reference/contract.md explains each field."""

from typing import Any, NotRequired, TypedDict

from stream_app.contract.verdicts import Action


class Mask(TypedDict):
    start: int
    end: int
    category: str


class Verdict(TypedDict):
    kind: str
    message_id: str
    match_id: str
    player_id: str
    sent_at: int
    game: str | None
    channel: str | None
    toxicity: float
    categories: dict[str, float]
    toxic: bool
    offences: list[str]
    action: Action
    masked_text: str
    masks: list[Mask]
    review: bool
    reasons: list[str]
    context_dependent: bool
    assessed: bool
    language: str | None
    evidence: NotRequired[dict[str, Any]]
    revision: int
    metadata: NotRequired[Any]
    judged_at: int
    model: str
    policy: str
    schema_version: int


class NameVerdict(TypedDict):
    allowed: bool
    categories: dict[str, float]
    reasons: list[str]
