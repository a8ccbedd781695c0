"""A case: what is kept of a flagged, reported or corrected message. Pure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import field
from msgspec.structs import replace

from stream_app.contract.cases import (
    CASE_CATEGORIES,
    REFERRED,
    REPORTED,
    Complaint,
    ReviewState,
    Version,
)
from stream_app.contract.events import digest, fingerprint, match_key
from stream_app.contract.propensity import HOUR_MS, counted_at, is_erased
from stream_app.contract.scores import POSSIBLE
from stream_app.contract.verdicts import Correction, EvidenceLine, Verdict
from stream_app.kafka.rows import Row, rounded_up
from stream_app.ledger.quotes import packed, unpacked
from stream_app.ledger.tallies import KEPT_MS

# Followed by a case's name. It opens with its match, so that the cases which quote the same lines
# and players lie together, and are compressed together.
CASE = b"case/"
NAME_BYTES = 14
# Followed by the player's digest, a case's name and the correction's time.
PAST = b"past/"
# Followed by the digests of the player and the match.
REPORT = b"report/"

MOST_URGENT = 3
_URGENCIES = {
    **dict.fromkeys(("self_harm", "grooming"), MOST_URGENT),
    **dict.fromkeys(("threat", "self_harm_incitement", "doxxing"), 2),
    **dict.fromkeys(("hate", "sexual", REFERRED), 1),
}
_VERSIONS, _VERSION_TEXT = 4, 1000

ErasedAt = Callable[[str], int]


class _Labels(msgspec.Struct):
    game: str | None
    match_id: str
    message_id: str
    reasons: list[str]


_decode_labels = msgspec.json.Decoder(_Labels).decode


class Facts(NamedTuple):
    """What a case is listed by."""

    game: str | None
    match_id: str
    message_id: str
    categories: list[str]
    urgency: int


class PastRow(Row):
    """A correction that no longer stands. Each has a row, so a case has room for any number."""

    correction: Correction


class ReportRow(Row):
    """Where the reports of one player in one match go."""

    player_id: str
    case: bytes


class CaseRow(Row):
    judged_at: int
    player_id: str
    toxic: bool = False
    # Whether it waits for a moderator.
    review: bool = False
    # As JSON, without its context. None for a message that was never flagged.
    verdict: bytes | None = None
    # The senders of `context` and `match_lines`.
    quoted: list[str] = field(default_factory=list)
    context: bytes = b""
    correction: Correction | None = None
    # Of its latest correction, also once an edit has set that aside.
    corrected_at: int = 0
    has_past: bool = False
    versions: list[Version] = field(default_factory=list)
    reports: list[Complaint] = field(default_factory=list)
    match_lines: bytes = b""
    referred: bool = False

    @property
    def state(self) -> ReviewState:
        if self.review:
            return "pending"
        if self.correction:
            return "confirmed" if self.correction.toxic == self.toxic else "overturned"
        return "unreviewed"

    def facts(self) -> Facts:
        ids = _decode_labels(self.verdict) if self.verdict else self.correction
        assert ids
        reasons = ids.reasons if isinstance(ids, _Labels) else []
        reasons += [reason for version in self.versions for reason in version.reasons]
        reasons += [REPORTED] * bool(self.reports) + [REFERRED] * self.referred
        named = dict.fromkeys(reason.removeprefix(POSSIBLE) for reason in reasons)
        # A doubt is a step less urgent than a finding.
        urgencies = (
            _URGENCIES.get(reason.removeprefix(POSSIBLE), 0) - reason.startswith(POSSIBLE)
            for reason in reasons
        )
        categories = [name for name in named if name in CASE_CATEGORIES]
        return Facts(ids.game, ids.match_id, ids.message_id, categories, max([0, *urgencies]))

    def judge(self, verdict: Verdict, erased_at: ErasedAt) -> None:
        """Make this the verdict that the case is about."""
        self.judged_at, self.toxic = verdict.judged_at, verdict.toxic
        self.review |= verdict.review
        if evidence := verdict.evidence:
            self.quote(evidence.context, self.lines()[1], erased_at)
            verdict = replace(verdict, evidence=replace(evidence, context=[]))
        self.verdict = msgspec.json.encode(verdict)

    def whole_verdict(self) -> Verdict | None:
        verdict = msgspec.json.decode(self.verdict, type=Verdict) if self.verdict else None
        if verdict and verdict.evidence:
            verdict.evidence.context = unpacked(self.context, self.quoted)
        return verdict

    def keep_version(self, verdict: Verdict) -> None:
        text = verdict.evidence.text[:_VERSION_TEXT] if verdict.evidence else ""
        version = Version(text, verdict.reasons, verdict.judged_at)
        self.versions = [*self.versions[1 - _VERSIONS :], version]

    def correct(self, correction: Correction) -> None:
        self.correction, self.corrected_at, self.review = correction, correction.corrected_at, False

    def lines(self) -> tuple[list[EvidenceLine], list[EvidenceLine]]:
        """Its context, and the lines that came with reports."""
        return unpacked(self.context, self.quoted), unpacked(self.match_lines, self.quoted)

    def quote(
        self,
        context: Sequence[EvidenceLine],
        match_lines: Sequence[EvidenceLine],
        erased_at: ErasedAt,
    ) -> None:
        """Keep these, less the lines of erased players."""
        senders = {line.player_id for lines in (context, match_lines) for line in lines}
        erased = {player: time for player in senders if (time := erased_at(player))}

        def unerased(lines: Sequence[EvidenceLine]) -> Sequence[EvidenceLine]:
            return [
                line
                for line in lines
                if line.player_id not in erased
                or not is_erased(line.sent_at, self.judged_at, erased[line.player_id])
            ]

        places: dict[str, int] = {}
        self.context = packed(unerased(context), places)
        self.match_lines = packed(unerased(match_lines), places)
        self.quoted = list(places)

    def others(self) -> list[str]:
        """Every player whom it names."""
        return [*self.quoted, *(report.reporter_id for report in self.reports)]


def fingerprint_of(record: Verdict | Correction) -> bytes:
    return fingerprint(record.game, record.match_id, record.player_id, record.message_id)


def case_key(record: Verdict | Correction) -> bytes:
    return CASE + digest(match_key(record.game, record.match_id))[:6] + fingerprint_of(record)


def case_expiry(verdict: Verdict) -> int:
    latest = max(counted_at(verdict.sent_at, verdict.judged_at), verdict.judged_at)
    return rounded_up(latest + KEPT_MS, HOUR_MS)


def past_of(player_id: str, key: bytes = b"") -> bytes:
    """The prefix of a player's past corrections, or of those of one case."""
    return PAST + digest(player_id) + key[-NAME_BYTES:]
