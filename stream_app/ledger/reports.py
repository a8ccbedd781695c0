"""Players' reports. Those of one player in one match share a case, and none of them counts."""

from stream_app.contract.cases import Complaint
from stream_app.contract.events import digest, match_key
from stream_app.contract.propensity import is_erased
from stream_app.contract.verdicts import Report
from stream_app.ledger.cases import REPORT, CaseRow, ReportRow, case_expiry, case_key
from stream_app.ledger.players import PlayerShard

# With these, a case still fits in a Kafka record.
_REPORTERS, _LINES, _NAMED_LINES = 30, 58, 6


def take_report(shard: PlayerShard, report: Report) -> None:
    player_id, line = report.player_id, report.line
    erased = is_erased(line.sent_at, line.judged_at, shard.erased_at(player_id))
    if (
        erased
        or line.player_id != player_id
        or report.reported_at <= shard.erased_at(report.reporter_id)
    ):
        return
    pointer = REPORT + digest(player_id) + digest(match_key(report.game, report.match_id))[:8]
    key = row.case if (row := shard.row(pointer, ReportRow)) else b""
    case = shard.row(key, CaseRow) if key else None
    if case is None or not (case.review or _has_seen(case, report)):
        key = case_key(report.line)
        expires_at = case_expiry(line)
        case = shard.row(key, CaseRow) or CaseRow(expires_at, 0, player_id)
        if case.verdict is None:
            case.judge(report.line, shard.erased_at)
        case.review = True
        shard.put(pointer, ReportRow(case.expires_at, player_id, key))
    reports = {each.reporter_id: each for each in case.reports}
    earlier = reports.get(report.reporter_id)
    reports[report.reporter_id] = Complaint(
        report.reporter_id,
        report.message_id or (earlier.message_id if earlier else None),
        report.note or (earlier.note if earlier else None),
        report.reported_at,
    )
    case.reports = list(reports.values())[:_REPORTERS]
    _add_lines(shard, case, report)
    shard.put(key, case)


def _has_seen(case: CaseRow, report: Report) -> bool:
    """Whether the moderator who decided the case had all of the player's lines before them."""
    seen = {(line.player_id, line.message_id) for line in case.lines()[1]}
    own = (line for line in report.lines if line.player_id == report.player_id)
    return all((line.player_id, line.message_id) in seen for line in own)


def _add_lines(shard: PlayerShard, case: CaseRow, report: Report) -> None:
    context, kept = case.lines()
    lines = list({(line.player_id, line.message_id): line for line in kept + report.lines}.values())
    named = {each.message_id for each in case.reports}
    older = [line for line in lines[:-_LINES] if line.player_id == case.player_id]
    older = [line for line in older if line.message_id in named][:_NAMED_LINES]
    case.quote(context, older + lines[-_LINES:], shard.erased_at)
