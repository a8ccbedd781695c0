"""What each record of the verdict topic changes in the ledger. No clock, and no Kafka."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_app.contract.propensity import HOUR_MS, counted_at, is_erased
from stream_app.contract.scores import OFFENCES, POSSIBLE, gravity
from stream_app.contract.verdicts import Correction, Erasure, Report, Verdict, VerdictRecord
from stream_app.ledger.cases import CaseRow, PastRow, case_expiry, case_key, fingerprint_of, past_of
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.reports import take_report
from stream_app.ledger.standing import Conduct
from stream_app.ledger.tallies import TallyRow, empty_tally, full_key, open_key, tallies_of
from stream_app.policy.rules import Policy

# An older line adds its points and brings no step, so that replayed chat mutes nobody today.
_FRESH_MS = HOUR_MS


@dataclass
class Fold:
    shard: PlayerShard
    policy: Policy
    now: int
    # Kept for the batch, so that a flood of offences reads its sender's tallies once.
    _conducts: dict[str, Conduct] = field(default_factory=dict)

    def apply(self, record: VerdictRecord, offset: int) -> None:
        shard = self.shard
        match record:
            case Verdict():
                self._count(record)
            case Correction():
                self._correct(record)
            case Report():
                take_report(shard, record)
            case Erasure() if record.erased_at > shard.erased_at(record.player_id):
                shard.forget(record.player_id)
                self._changed(record.player_id).withdraw()
                shard.mark_erased(record.player_id, record.erased_at, offset)

    def _count(self, verdict: Verdict) -> None:
        shard, player_id, judged_at = self.shard, verdict.player_id, verdict.judged_at
        if verdict.erased or is_erased(verdict.sent_at, judged_at, shard.erased_at(player_id)):
            return
        counts_at = counted_at(verdict.sent_at, judged_at)
        is_new = add_to_tally(
            shard,
            player_id,
            verdict.game,
            fingerprint_of(verdict),
            counts_at,
            judged_at,
            assessed=verdict.assessed,
            toxic=verdict.toxic,
            offences=verdict.offences,
            revision=verdict.revision or 0,
        )
        if not (verdict.toxic or verdict.review):
            return
        # A report can come before the verdict of a long line.
        key = case_key(verdict)
        case = shard.row(key, CaseRow) or CaseRow(case_expiry(verdict), judged_at, player_id)
        if is_new:
            case.judge(verdict, shard.erased_at)
            shard.put(key, case)
            if verdict.toxic and (conduct := self._conducts.get(player_id)):
                conduct.add(verdict.game, key, verdict.offences, counts_at)
        elif _edit(shard, verdict, case):
            self._changed(player_id)
        else:
            return
        if verdict.toxic and counts_at > self.now - _FRESH_MS:
            conduct = self._conducts.get(player_id) or self._changed(player_id)
            conduct.climb(verdict.game, key, edited=not is_new)

    def _correct(self, correction: Correction) -> None:
        shard, player_id, key = self.shard, correction.player_id, case_key(correction)
        if not (found := shard.find(player_id, fingerprint_of(correction))):
            return
        tally_key, tally, place = found
        # Of a message that was never flagged no time is kept, so its case takes the decision's.
        case = shard.row(key, CaseRow) or CaseRow(
            tally.expires_at, correction.corrected_at, player_id
        )
        edited_since = not case.correction and correction.corrected_at == case.corrected_at
        if correction == case.correction or edited_since:
            return
        shard.put(key, case)
        if correction.corrected_at < case.corrected_at:
            _set_aside(shard, key, case, correction)
            return
        _set_aside(shard, key, case, case.correction)
        was_toxic = bool(tally.gravity(place))
        case.correct(correction)
        tally.correct(place, correction.toxic)
        if correction.toxic and (verdict := case.whole_verdict()) and not verdict.offences:
            doubted = (name.removeprefix(POSSIBLE) for name in verdict.reasons if POSSIBLE in name)
            tally.doubts[place] = [name for name in doubted if name in OFFENCES]
        shard.put(tally_key, tally)
        conduct = self._changed(player_id)
        if was_toxic and not correction.toxic:
            conduct.reconsider(correction, tally.hour_of(tally_key, place))
        elif correction.toxic and not was_toxic and correction.corrected_at > self.now - _FRESH_MS:
            conduct.climb(correction.game, key)

    def _changed(self, player_id: str) -> Conduct:
        self._conducts[player_id] = Conduct(self.shard, self.policy, player_id, self.now)
        return self._conducts[player_id]


def add_to_tally(
    shard: PlayerShard,
    player_id: str,
    game: str | None,
    fingerprint: bytes,
    counts_at: int,
    judged_at: int,
    *,
    assessed: bool,
    toxic: bool,
    offences: Sequence[str],
    revision: int = 0,
) -> bool:
    """False for a message that is counted already."""
    prefix = tallies_of(player_id)
    counted = shard.counted(prefix)
    if fingerprint in counted:
        return False
    counted.add(fingerprint)
    key = open_key(prefix, game, counts_at)
    tally = shard.row(key, TallyRow) or empty_tally(player_id, game)
    if tally.is_full:
        shard.put(full_key(key, tally), tally)
        tally = empty_tally(player_id, game)
    tally.add(
        fingerprint,
        counts_at,
        judged_at,
        assessed=assessed,
        toxic=toxic,
        offences=offences,
        revision=revision,
    )
    shard.put(key, tally)
    return True


def _edit(shard: PlayerShard, verdict: Verdict, case: CaseRow) -> bool:
    """Take in a flagged verdict of a message that is counted. True if it now counts as worse."""
    found = shard.find(verdict.player_id, fingerprint_of(verdict))
    if not found or not found[1].note_edit(found[2], verdict.revision or 0):
        return False
    (tally_key, tally, place), key = found, case_key(verdict)
    worse = verdict.toxic and gravity(verdict.offences) > tally.gravity(place)
    earlier = case.whole_verdict()
    if worse:
        tally.correct(place, True)
        tally.offences[place] = verdict.offences
        # A moderator decided on the earlier text, so this one needs them again.
        case.review |= case.correction is not None
        _set_aside(shard, key, case, case.correction)
        case.correction = None
    if worse or not earlier:
        case.judge(verdict, shard.erased_at)
    if earlier:
        case.keep_version(earlier if worse else verdict)
    case.review |= verdict.review
    shard.put(tally_key, tally)
    shard.put(key, case)
    return worse


def _set_aside(
    shard: PlayerShard, key: bytes, case: CaseRow, correction: Correction | None
) -> None:
    if correction:
        place = past_of(case.player_id, key) + correction.corrected_at.to_bytes(6)
        shard.put(place, PastRow(case.expires_at, correction))
        case.has_past = True
