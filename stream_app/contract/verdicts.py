"""What the verdict topic and the dead-letter topic carry. An unset field is absent from JSON."""

from binascii import crc32
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from stream_app.contract.events import LATEST_MS

SCHEMA_VERSION = 1

Action = Literal["allow", "mask", "block"]
TagName = Literal["T", "C", "D", "S", "P"]
Probability = Annotated[float, Meta(extra_json_schema={"minimum": 0, "maximum": 1})]
Moment = Annotated[int, Meta(ge=0, le=LATEST_MS)]


class Mask(Struct):
    """What was hidden, in code points of the original text, end exclusive."""

    start: int
    end: int
    category: str


class Tag(Struct):
    """A word's BRAR tag, in code points of the original text, end exclusive."""

    start: int
    end: int
    tag: TagName


class EvidenceLine(Struct):
    message_id: str
    player_id: str
    sent_at: Moment
    team: str | None
    channel: str | None
    text: str


class Evidence(Struct):
    """The judged text, its sender's team and its context, oldest line first."""

    text: str
    team: str | None
    context: list[EvidenceLine]


class Verdict(Struct, kw_only=True, tag_field="kind", tag="verdict"):
    """The judgement of one message. Of several with one `revision`, the first one stands."""

    message_id: str
    match_id: str
    player_id: str
    sent_at: Moment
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
    tags: list[Tag] | UnsetType = UNSET
    review: bool
    reasons: list[str]
    context_dependent: bool
    assessed: bool
    # An ISO 639 code. Null when the line is too short to tell.
    language: str | None = None
    evidence: Evidence | UnsetType = UNSET
    # Present when the sender was erased after sending: the text is withheld and not counted.
    erased: bool | UnsetType = UNSET
    # A check of the text. A message that comes again with another was edited.
    revision: Annotated[int, Meta(ge=1, le=0xFFFF)] | UnsetType = UNSET
    # The event's, if it had any.
    metadata: Any = UNSET
    judged_at: Moment
    model: str
    policy: str
    schema_version: int


def revision_of(text: str) -> int:
    """Too short to give away a text that the verdict hides."""
    return crc32(text.encode("utf-8", "replace")) % 0xFFFF + 1


class NameVerdict(Struct):
    """The judgement of a player's or a guild's name."""

    allowed: bool
    categories: dict[str, Probability]
    reasons: list[str]


class Correction(Struct, kw_only=True, tag_field="kind", tag="correction"):
    """A moderator's decision on a message. The latest one stands."""

    message_id: str
    match_id: str
    player_id: str
    game: str | None
    toxic: bool
    moderator: str
    note: str | None
    corrected_at: Moment
    schema_version: int


class Erasure(Struct, kw_only=True, tag_field="kind", tag="erasure"):
    """Forget this player's earlier records, and any later one that was sent up to `erased_at`."""

    player_id: str
    erased_at: Moment
    schema_version: int


class Report(Struct, kw_only=True, tag_field="kind", tag="report"):
    """One player's complaint of another, whose id is `player_id`. It counts against nobody."""

    match_id: str
    player_id: str
    game: str | None
    reporter_id: str
    # The line that the reporter named, if any.
    message_id: str | None
    note: str | None
    reported_at: Moment
    # That line or else the player's worst, judged again for its scores and evidence.
    line: Verdict
    # The match's recent lines that the player wrote or could read, oldest first.
    lines: list[EvidenceLine]
    schema_version: int


VerdictRecord = Verdict | Correction | Erasure | Report


class DeadLetter(Struct, kw_only=True):
    """A record that got no verdict, with any ids that could be read from it."""

    reason: str
    topic: str
    partition: int
    offset: int
    message_id: str | UnsetType = UNSET
    match_id: str | UnsetType = UNSET
    player_id: str | UnsetType = UNSET
    # The record's value. Null for a record without one.
    original_base64: str | None
    # True when the original was cut to fit.
    truncated: bool
    schema_version: int
