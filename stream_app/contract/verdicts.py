"""What the verdict topic and the dead-letter topic carry.

These are typed dicts, since the hot path serialises them at once; pydantic derives their schemas.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

SCHEMA_VERSION = 1

Action = Literal["allow", "mask", "block"]
Probability = Annotated[float, Field(ge=0, le=1)]


class Mask(TypedDict):
    """What was hidden, in code points of the original text, end exclusive."""

    start: int
    end: int
    category: str


class Tag(TypedDict):
    """A word's BRAR tag, in code points of the original text, end exclusive."""

    start: int
    end: int
    tag: Literal["T", "C", "D", "S", "P"]


class EvidenceLine(TypedDict):
    message_id: str
    player_id: str
    sent_at: int
    team: str | None
    channel: str | None
    text: str


class Evidence(TypedDict):
    """The judged text, its sender's team and its context, oldest line first."""

    text: str
    team: str | None
    context: list[EvidenceLine]


class Verdict(TypedDict):
    """The judgement of one message. If a message has several, the first one stands."""

    kind: Literal["verdict"]
    message_id: str
    match_id: str
    player_id: str
    sent_at: int
    game: str | None
    channel: str | None
    toxicity: Probability
    categories: dict[str, Probability]
    toxic: bool
    # The categories under which a toxic line counts against its sender. Empty unless toxic.
    offences: list[str]
    action: Action
    masked_text: str
    masks: list[Mask]
    tags: NotRequired[list[Tag]]
    review: bool
    reasons: list[str]
    context_dependent: bool
    assessed: bool
    evidence: NotRequired[Evidence]
    # Present when the sender was erased after sending: the text is withheld and not counted.
    erased: NotRequired[Literal[True]]
    judged_at: int
    model: str
    policy: str
    schema_version: int


class Correction(TypedDict):
    """A moderator's decision on a message. The latest one stands."""

    kind: Literal["correction"]
    message_id: str
    match_id: str
    player_id: str
    game: str | None
    toxic: bool
    moderator: str
    note: str | None
    corrected_at: int
    schema_version: int


class Erasure(TypedDict):
    """Forget every message of this player that was sent or judged up to `erased_at`."""

    kind: Literal["erasure"]
    player_id: str
    erased_at: int
    schema_version: int


class DeadLetter(TypedDict):
    """A record that got no verdict, with any ids that could be read from it."""

    reason: str
    topic: str
    partition: int
    offset: int
    message_id: NotRequired[str]
    match_id: NotRequired[str]
    player_id: NotRequired[str]
    # The record's value. Null for a record without one.
    original_base64: str | None
    # True when the original was cut to fit.
    truncated: bool
    schema_version: int
