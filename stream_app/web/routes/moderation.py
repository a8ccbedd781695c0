"""Routes that judge chat and names, and that take players' reports."""

import msgspec
from msgspec import UNSET
from msgspec.structs import replace
from typing_extensions import TypedDict

from stream_app.clock import now_ms
from stream_app.contract.cases import Complaint
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.roles import Judging, UnavailableError
from stream_app.contract.rules import RulesInForce
from stream_app.contract.verdicts import NameVerdict, Verdict
from stream_app.web.call import Call, Share, together, within
from stream_app.web.inputs import Batch, NameRequest, ReportRequest, RulesQuery, Trial

# The owner keeps its own timeout, unless it is frozen or cut off.
_FORWARDING_S = 0.5


class Verdicts(TypedDict):
    """One verdict for each line, in order."""

    verdicts: list[Verdict]


async def moderate(call: Call[Judging], body: Event) -> Verdict:
    """Judge a line before it is delivered. The verdict is published, and counts once."""

    async def judge() -> Verdict:
        return (await _without_evidence(call, [body]))[0]

    async with within(call.role.moderate_timeout([body]) + _FORWARDING_S):
        partition = call.role.match_partition(body.game, body.match_id)
        return await call.ask_owner(partition, Verdict, judge)


async def moderate_batch(call: Call[Judging], body: Batch) -> Verdicts:
    """The same for many lines. After a failure, send them all again: each counts once."""
    events, verdicts = body.events, dict[int, Verdict]()
    partitions = [call.role.match_partition(event.game, event.match_id) for event in events]

    async def judge(share: Share) -> None:
        places = [at for at, partition in enumerate(partitions) if partition in share.partitions]
        own = [events[at] for at in places]
        if share.owner is None or not own:
            judged = await _without_evidence(call, own)
        else:
            part = msgspec.json.encode({"events": own})
            async with call.forward(share, "POST", call.request.rel_url, part) as response:
                judged = msgspec.json.decode(await response.read(), type=Verdicts)["verdicts"]
        verdicts.update(zip(places, judged, strict=True))

    async with within(call.role.moderate_timeout(events) + _FORWARDING_S):
        await together(map(judge, call.shares()))
    if len(verdicts) < len(events):
        raise UnavailableError("Partitions are moving between workers.")
    return {"verdicts": [verdicts[at] for at in range(len(events))]}


async def _without_evidence(call: Call[Judging], events: list[Event]) -> list[Verdict]:
    return [replace(verdict, evidence=UNSET) for verdict in await call.role.moderate(events)]


async def try_conversation(call: Call[Judging], body: Trial) -> Verdicts:
    """Judge a conversation. Nothing is stored or published."""
    first = now_ms() - 1000 * len(body.lines)
    events = [
        Event(
            message_id=str(number),
            match_id="trial",
            game=body.game,
            sent_at=first + 1000 * number,
            **line.model_dump(),
        )
        for number, line in enumerate(body.lines, 1)
    ]
    return {"verdicts": await call.role.try_conversation(events)}


async def judge_name(call: Call[Judging], body: NameRequest) -> NameVerdict:
    """Judge a player's or a guild's name. Nothing is stored or counted."""
    return call.role.judge_name(body.name, body.game)


async def rules(call: Call[Judging], query: RulesQuery) -> RulesInForce:
    """The thresholds and the ladder that hold for a game and a channel."""
    return call.role.rules(query.game, query.channel)


async def report(call: Call[Judging], body: ReportRequest) -> Complaint:
    """Open a case with the match's recent lines. It counts against nobody."""
    if body.reporter_id == body.player_id:
        raise UserError("reporter_id: should be another player than player_id")

    async def publish() -> Complaint:
        complaint = Complaint(body.reporter_id, body.message_id, body.note, now_ms())
        await call.role.report(body.game, body.match_id, body.player_id, complaint)
        return complaint

    partition = call.role.match_partition(body.game, body.match_id)
    return await call.ask_owner(partition, Complaint, publish)
