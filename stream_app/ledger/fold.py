"""What each record of the verdict topic changes in the ledger. No clock, and no Kafka."""

from collections.abc import Sequence

from stream_app.contract.propensity import HOUR_MS, counted_at, is_erased
from stream_app.contract.verdicts import Correction, Erasure, Verdict, VerdictRecord
from stream_app.kafka.rows import rounded_up
from stream_app.ledger.cases import CaseRow, case_key, case_of, fingerprint_of
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.tallies import KEPT_MS, TallyRow, empty_tally, full_key, open_key, tallies_of


def fold(shard: PlayerShard, record: VerdictRecord, offset: int) -> None:
    match record:
        case Verdict():
            _count(shard, record)
        case Correction():
            _correct(shard, record)
        case Erasure() if record.erased_at > shard.erased_at(record.player_id):
            shard.forget(record.player_id)
            shard.mark_erased(record.player_id, record.erased_at, offset)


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
    tally.add(fingerprint, counts_at, judged_at, assessed=assessed, toxic=toxic, offences=offences)
    shard.put(key, tally)
    return True


def _count(shard: PlayerShard, verdict: Verdict) -> None:
    judged_at, erased_at = verdict.judged_at, shard.erased_at(verdict.player_id)
    counts_at = counted_at(verdict.sent_at, judged_at)
    if verdict.erased or is_erased(counts_at, judged_at, erased_at):
        return
    is_new = add_to_tally(
        shard,
        verdict.player_id,
        verdict.game,
        fingerprint_of(verdict),
        counts_at,
        judged_at,
        assessed=verdict.assessed,
        toxic=verdict.toxic,
        offences=verdict.offences,
    )
    if is_new and (verdict.toxic or verdict.review):
        expires_at = rounded_up(max(counts_at, judged_at) + KEPT_MS, HOUR_MS)
        shard.put(case_key(verdict), case_of(verdict, expires_at, shard.erased_at))


def _correct(shard: PlayerShard, correction: Correction) -> None:
    found = shard.find(correction.player_id, fingerprint_of(correction))
    if found is None:
        return
    key, tally, place = found
    # Of a message that was never flagged no time is kept, so its case is listed by the decision's.
    case = shard.row(case_key(correction), CaseRow) or CaseRow(
        tally.expires_at, correction.corrected_at, correction.player_id
    )
    if correction.corrected_at >= case.corrected_at:
        case.correct(correction)
        tally.correct(place, correction.toxic)
        shard.put(case_key(correction), case)
        shard.put(key, tally)
