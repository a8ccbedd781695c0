"""What moderators are shown, and how they ask for it."""

from typing import Literal, NamedTuple

from msgspec import Struct

from stream_app.contract.scores import OFFENCES
from stream_app.contract.verdicts import Correction, EvidenceLine, Moment, Verdict

# `pending`: it waits for a moderator. `unreviewed`: toxic, not sent to review, and not corrected.
ReviewState = Literal["pending", "unreviewed", "confirmed", "overturned"]
REPORTED, REFERRED = "reported", "referred"
# What cases are listed and counted by.
CASE_CATEGORIES = (*OFFENCES, "grooming", REPORTED, REFERRED)


class Version(Struct):
    """Another flagged text of an edited message."""

    text: str
    reasons: list[str]
    judged_at: Moment


class Complaint(Struct):
    """What one reporter said."""

    reporter_id: str
    message_id: str | None
    note: str | None
    reported_at: Moment


class Case(Struct):
    """A flagged, reported or corrected message, with its verdict and its standing correction."""

    # None for a corrected message that was never flagged: only its counts were kept.
    verdict: Verdict | None
    correction: Correction | None
    state: ReviewState
    # Sorts cases as they are listed, across partitions too, and resumes a listing.
    cursor: str
    # From 0 to 3, which is a danger to a life or to a child.
    urgency: int
    # Why it is a case.
    categories: list[str]
    # The corrections that no longer stand, oldest first.
    history: list[Correction]
    versions: list[Version]
    reports: list[Complaint]
    # With reports: the match's recent lines, oldest first.
    lines: list[EvidenceLine]


class CaseFilter(NamedTuple):
    """None lets any value pass."""

    player_id: str | None = None
    state: ReviewState | None = None
    category: str | None = None
    game: str | None = None
    match_id: str | None = None
    message_id: str | None = None
    by_urgency: bool = False


class CaseCount(Struct):
    game: str | None
    # Null counts each case once. A case may have several categories.
    category: str | None
    state: ReviewState
    # Whether their verdicts were.
    toxic: bool
    cases: int


class Overview(Struct):
    """Whether chat is arriving, and how many cases there are of each kind."""

    last_verdict_at: Moment | None
    # Of the last hour, by the time at which each minute starts.
    verdicts_by_minute: dict[int, int]
    counts: list[CaseCount]
