"""A player's report, with the lines of the match that a moderator needs for it."""

from collections.abc import Sequence

from stream_app.contract.cases import REPORTED, Complaint
from stream_app.contract.events import Event
from stream_app.contract.roles import NotStoredError
from stream_app.contract.utterances import Line, Utterance
from stream_app.contract.verdicts import SCHEMA_VERSION, Evidence, Report
from stream_app.judging.model import judge_in_slices
from stream_app.moderation.context import context_of, readable_by
from stream_app.moderation.moderator import Moderator


async def report_of(
    moderator: Moderator,
    game: str | None,
    match_id: str,
    player_id: str,
    complaint: Complaint,
    lines: Sequence[Line],
) -> Report:
    said = []
    for at, line in enumerate(lines):
        if line.player_id == player_id and complaint.message_id in (None, line.message_id):
            event = _event(game, match_id, line)
            said.append(Utterance(event, context_of(event, lines[:at])))
    if not said:
        raise NotStoredError(
            "No such line of that player is kept for this game and match. A match keeps its last "
            "lines for two hours, once they have their verdicts."
        )
    verdicts = await judge_in_slices(moderator, said, complaint.reported_at)
    worst = max(range(len(said)), key=lambda at: (verdicts[at].toxicity, at))
    (event, context), verdict = said[worst], verdicts[worst]
    # If it counted, its case holds its first verdict, which stands.
    verdict.toxic, verdict.offences, verdict.review = False, [], True
    verdict.reasons.append(REPORTED)
    verdict.evidence = Evidence(event.text, event.team, [line.as_evidence() for line in context])
    return Report(
        match_id=match_id,
        player_id=player_id,
        game=game,
        reporter_id=complaint.reporter_id,
        message_id=complaint.message_id,
        note=complaint.note,
        reported_at=complaint.reported_at,
        line=verdict,
        lines=[line.as_evidence() for line in readable_by(event, lines)],
        schema_version=SCHEMA_VERSION,
    )


def _event(game: str | None, match_id: str, line: Line) -> Event:
    return Event(
        game=game,
        match_id=match_id,
        message_id=line.message_id,
        player_id=line.player_id,
        sent_at=line.sent_at,
        team=line.team,
        channel=line.channel,
        text=line.text,
    )
