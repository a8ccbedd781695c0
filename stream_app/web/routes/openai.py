"""OpenAI's `moderations`, for its clients. Nothing is stored or counted."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from stream_app.contract.roles import Judging
from stream_app.contract.verdicts import Verdict
from stream_app.web.call import Call
from stream_app.web.inputs import MAX_BATCH
from stream_app.web.replies import RefusedError
from stream_app.web.texts import judge_texts, score_of

# Each is the highest of these categories of ours. One with none is not assessed.
CATEGORIES = {
    "harassment": ("insult", "threat", "self_harm_incitement", "doxxing"),
    "harassment/threatening": ("threat",),
    "hate": ("hate",),
    "hate/threatening": ("hate",),
    "illicit": (),
    "illicit/violent": (),
    "self-harm": ("self_harm", "self_harm_incitement"),
    "self-harm/instructions": ("self_harm_incitement",),
    "self-harm/intent": ("self_harm",),
    "sexual": ("sexual",),
    "sexual/minors": (),
    "violence": ("threat",),
    "violence/graphic": (),
}


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""


class Moderation(BaseModel):
    """A text, several that are judged apart, or the parts of one."""

    input: str | Annotated[list[str] | list[_Part], Field(min_length=1, max_length=MAX_BATCH)]


async def moderations(call: Call[Judging], body: Moderation) -> dict[str, Any]:
    """Judge texts as OpenAI's clients ask. The key is a moderate token."""
    given = [body.input] if isinstance(body.input, str) else body.input
    parts = [each for each in given if isinstance(each, _Part)]
    if any(part.type != "text" for part in parts):
        raise RefusedError(
            400, "Matchwarden judges text alone, and no images.", "unsupported_input"
        )
    texts = [each for each in given if isinstance(each, str)] or ["\n".join(p.text for p in parts)]
    verdicts = await judge_texts(call.role, texts)
    results = list(map(_result, verdicts))
    return {"id": f"modr-{uuid.uuid4().hex}", "model": verdicts[0][0].model, "results": results}


def _result(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """A category is true where the policy's rule for it was set off."""
    read = [verdict for verdict in verdicts if verdict.assessed]
    reasons = {reason for verdict in read for reason in verdict.reasons}
    scores = {name: score_of(read, ours) for name, ours in CATEGORIES.items()}
    found = {name: not reasons.isdisjoint(ours) for name, ours in CATEGORIES.items()}
    # This one needs both.
    found["hate/threatening"] &= found["violence"]
    if scores["hate"] is not None:
        scores["hate/threatening"] = min(scores["hate"], scores["violence"] or 0.0)
    return {
        "flagged": any(found.values()) or any(verdict.toxic for verdict in read),
        "categories": found,
        "category_scores": {name: score or 0.0 for name, score in scores.items()},
        "category_applied_input_types": {
            name: [] if score is None else ["text"] for name, score in scores.items()
        },
    }
