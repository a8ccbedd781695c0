"""Routes that judge chat."""

from typing_extensions import TypedDict

from stream_app.clock import now_ms
from stream_app.contract.events import Event
from stream_app.contract.verdicts import Verdict
from stream_app.web.call import Call, within
from stream_app.web.inputs import Trial

# The owner keeps its own timeout, unless it is frozen or cut off.
_FORWARDING_S = 0.5


class TrialResult(TypedDict):
    """One verdict for each line, in order."""

    verdicts: list[Verdict]


async def moderate(call: Call, body: Event) -> Verdict:
    """Judge a line before it is delivered. The verdict is published, and counts once."""

    async def judge() -> Verdict:
        verdict = (await call.worker.moderate(body)).copy()
        verdict.pop("evidence", None)
        return verdict

    async with within(call.worker.moderate_timeout + _FORWARDING_S):
        return await call.ask_owner("contexts", call.worker.match_partition(body), judge)


async def try_conversation(call: Call, body: Trial) -> TrialResult:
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
    return {"verdicts": await call.worker.try_conversation(events)}
