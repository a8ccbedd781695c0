"""What the ledger holds of one player, without the other people in it."""

from collections.abc import Iterator

from msgspec.structs import replace

from stream_app.contract.cases import Case
from stream_app.contract.player_data import Decision, OwnCase, OwnReport, OwnRows, Traces, own_line
from stream_app.contract.sanctions import PastSanction, Sanction
from stream_app.kafka.rows import decode
from stream_app.ledger.cases import CASE, CaseRow, Facts
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.reading import shown
from stream_app.ledger.standing import Conduct
from stream_app.ledger.tallies import TallyRow, tallies_of


def own_rows(conduct: Conduct) -> OwnRows:
    shard, player_id = conduct.shard, conduct.player_id
    standing, cases = conduct.standing(None), []
    standing.sanction = standing.sanction and _unsigned(standing.sanction)
    for key in sorted(shard.case_keys(player_id)):
        if case := shard.stored(key, CaseRow):
            facts = case.facts()
            cases.append(_own_case(shown(shard, key, case, facts), facts))
    tallies = shard.rows_under(tallies_of(player_id), TallyRow)
    return OwnRows(
        shard.erased_at(player_id) or None,
        standing,
        [
            PastSanction(
                _unsigned(each.sanction), each.lift and _unsigned(each.lift), each.in_force
            )
            for each in conduct.sanctions()
        ],
        [message for key in sorted(tallies) for message in tallies[key].messages(key)],
        cases,
    )


def traces_in_cases(shard: PlayerShard, player_id: str) -> Iterator[Traces]:
    """Reads every case, a step at a time."""
    for entries in shard.disk.steps(CASE):
        traces = Traces([], [])
        for _, value in entries:
            if player_id in (case := decode(value, CaseRow)).others():
                facts, quoted = case.facts(), (line for lines in case.lines() for line in lines)
                traces.lines += [own_line(line) for line in quoted if line.player_id == player_id]
                traces.reports += [
                    OwnReport(facts.game, facts.match_id, report.note, report.reported_at)
                    for report in case.reports
                    if report.reporter_id == player_id
                ]
        yield traces


def _own_case(case: Case, facts: Facts) -> OwnCase:
    if (verdict := case.verdict) and (evidence := verdict.evidence):
        evidence.context = [
            line for line in evidence.context if line.player_id == verdict.player_id
        ]
    corrections = [*case.history, *filter(None, [case.correction])]
    return OwnCase(
        facts.game,
        facts.match_id,
        facts.message_id,
        verdict,
        [version.text for version in case.versions],
        [Decision(each.toxic, each.note, each.corrected_at) for each in corrections],
        [report.reported_at for report in case.reports],
    )


def _unsigned(sanction: Sanction) -> Sanction:
    return replace(sanction, moderator=sanction.moderator and "a moderator")
