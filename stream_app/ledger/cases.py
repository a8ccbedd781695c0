"""A case: what a moderator is shown of a flagged or corrected message. Pure."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import get_args

import msgspec
from msgspec.structs import replace

from stream_app.contract.errors import UserError
from stream_app.contract.events import digest, fingerprint, match_key
from stream_app.contract.propensity import is_erased
from stream_app.contract.roles import Case, ReviewState
from stream_app.contract.verdicts import Correction, EvidenceLine, Verdict
from stream_app.kafka.rows import Row

# Followed by a case's name. It opens with its match, so that the cases which quote the same lines
# and players lie together, and are compressed together.
CASE = b"case/"
# The listing of every pending case, with the urgent ones first.
QUEUE = b"~queue/"
STATES: tuple[ReviewState, ...] = get_args(ReviewState)

_NAME_BYTES = 14
# Over a century, and a cursor still has 13 digits.
_URGENT_MS = 4 * 10**12
_CURSOR = re.compile(r"(\d{1,14})-((?:[0-9a-f]{2})+)")
# With the longest notes, and the largest verdict, a case still fits in a Kafka record.
_KEPT_CORRECTIONS = 12


class _Context(msgspec.Struct, array_like=True):
    """Evidence by column, which compresses far better than by line."""

    message_ids: list[str]
    # Places in the case's `quoted`.
    senders: list[int]
    # Each line's `sent_at`, less that of the line before.
    delays: list[int]
    teams: list[str | None]
    channels: list[str | None]
    texts: list[str]


class CaseRow(Row):
    judged_at: int
    player_id: str
    toxic: bool = False
    review: bool = False
    # As JSON, without its context. None for a message that was never flagged.
    verdict: bytes | None = None
    quoted: list[str] = msgspec.field(default_factory=list)
    context: bytes = b""
    # Oldest first.
    corrections: list[Correction] = msgspec.field(default_factory=list)
    urgent: bool = False

    @property
    def queued_at(self) -> int:
        """The queue runs from the highest."""
        return self.judged_at + _URGENT_MS * self.urgent

    @property
    def state(self) -> ReviewState:
        if self.corrections:
            return "confirmed" if self.corrections[-1].toxic == self.toxic else "overturned"
        return "pending" if self.review else "unreviewed"

    @property
    def corrected_at(self) -> int:
        return self.corrections[-1].corrected_at if self.corrections else 0

    def correct(self, correction: Correction) -> None:
        earlier = [each for each in self.corrections if each != correction]
        self.corrections = [*earlier, correction][-_KEPT_CORRECTIONS:]

    def lines(self) -> list[EvidenceLine]:
        if not self.quoted:
            return []
        context = msgspec.msgpack.decode(self.context, type=_Context)
        return list(
            map(
                EvidenceLine,
                context.message_ids,
                map(self.quoted.__getitem__, context.senders),
                accumulate(context.delays),
                context.teams,
                context.channels,
                context.texts,
            )
        )

    def quote(self, lines: Sequence[EvidenceLine], erased_at: Callable[[str], int]) -> None:
        """Keep these as the context, less the lines of erased players."""
        erased = {player: erased_at(player) for player in {line.player_id for line in lines}}
        if any(erased.values()):
            lines = [
                line
                for line in lines
                if not is_erased(line.sent_at, self.judged_at, erased[line.player_id])
            ]
        places: dict[str, int] = {}
        context = _Context(
            [line.message_id for line in lines],
            [places.setdefault(line.player_id, len(places)) for line in lines],
            [now - then for then, now in pairwise([0, *(line.sent_at for line in lines)])],
            [line.team for line in lines],
            [line.channel for line in lines],
            [line.text for line in lines],
        )
        self.quoted, self.context = list(places), msgspec.msgpack.encode(context)

    def shown(self, key: bytes, *, in_queue: bool = False) -> Case:
        verdict = msgspec.json.decode(self.verdict, type=Verdict) if self.verdict else None
        if verdict and verdict.evidence:
            verdict.evidence.context = self.lines()
        correction = self.corrections[-1] if self.corrections else None
        time = self.queued_at if in_queue else self.judged_at
        cursor = f"{time:013d}-{key.removeprefix(CASE).hex()}"
        return Case(verdict, correction, self.state, cursor)


def case_of(verdict: Verdict, expires_at: int, erased_at: Callable[[str], int]) -> CaseRow:
    case = CaseRow(expires_at, verdict.judged_at, verdict.player_id, verdict.toxic, verdict.review)
    case.urgent = verdict.review and "grooming" in verdict.reasons
    if evidence := verdict.evidence:
        case.quote(evidence.context, erased_at)
        verdict = replace(verdict, evidence=replace(evidence, context=[]))
    case.verdict = msgspec.json.encode(verdict)
    return case


def fingerprint_of(record: Verdict | Correction) -> bytes:
    return fingerprint(record.game, record.match_id, record.player_id, record.message_id)


def case_key(record: Verdict | Correction) -> bytes:
    return CASE + digest(match_key(record.game, record.match_id))[:6] + fingerprint_of(record)


def listing(player_id: str | None, state: ReviewState) -> bytes:
    """The prefix of a local index, whose entries end with a case's time and name."""
    whose = b"~all/" if player_id is None else b"~by/" + digest(player_id)[:12]
    return whose + STATES.index(state).to_bytes()


def listed_under(key: bytes, case: CaseRow) -> Iterator[bytes]:
    for player_id in (None, case.player_id):
        yield listing(player_id, case.state) + case.judged_at.to_bytes(6) + key[-_NAME_BYTES:]
    if case.state == "pending":
        yield QUEUE + case.queued_at.to_bytes(6) + key[-_NAME_BYTES:]


def listed_key(entry: bytes) -> bytes:
    return CASE + entry[-_NAME_BYTES:]


def place_in_listing(cursor: str | None) -> bytes:
    if cursor is None:
        return b"\xff"
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise UserError("before: should be a page's `next`")
    return int(parts[1]).to_bytes(6) + bytes.fromhex(parts[2])
