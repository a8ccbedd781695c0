"""Perspective's `comments:analyze`, for its clients. Nothing is stored or counted."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from stream_app.contract.roles import Judging
from stream_app.contract.verdicts import Verdict
from stream_app.web.call import Call
from stream_app.web.replies import RefusedError
from stream_app.web.roles import Roles
from stream_app.web.texts import judge_texts, score_of

# Each is the highest of these scores of ours.
ATTRIBUTES = {
    "TOXICITY": ("toxicity",),
    "SEVERE_TOXICITY": ("threat", "hate", "self_harm_incitement", "sexual"),
    "IDENTITY_ATTACK": ("hate",),
    "INSULT": ("insult",),
    "PROFANITY": ("profanity",),
    "THREAT": ("threat",),
    "SEXUALLY_EXPLICIT": ("sexual",),
}
_MOST_BYTES = 20 * 1024
_MOST_SPANS = 100
_SENTENCE = re.compile(r"[^.!?。\n]*+[.!?。\n]*+\s*+")


class _Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class _Text(_Message):
    text: str = ""


class _Context(_Message):
    entries: list[_Text] = []


class _Parameters(_Message):
    score_threshold: float | None = None


class Analysis(_Message):
    comment: _Text = _Text()
    requested_attributes: dict[str, _Parameters] = {}
    context: _Context = _Context()
    # One alone may come without its list, as in Google's own samples.
    languages: list[str] | str = Field([], max_length=100)
    span_annotations: bool = False
    client_token: str | None = None
    drop_unsupported_attributes: bool = False


async def discovery(call: Call[Roles]) -> dict[str, Any]:
    """What Google's clients build themselves from. It names the address that was asked."""
    request = call.request
    secure = request.headers.get("X-Forwarded-Proto") == "https"
    path = "v1alpha1/comments:analyze"
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "path": path,
        "httpMethod": "POST",
        "parameters": {},
        "request": {"$ref": "AnalyzeCommentRequest"},
        "response": {"$ref": "AnalyzeCommentResponse"},
    }
    schemas = ("AnalyzeCommentRequest", "AnalyzeCommentResponse")
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "protocol": "rest",
        "rootUrl": f"{'https' if secure else 'http'}://{request.host}/",
        "servicePath": "",
        "batchPath": "batch",
        "parameters": {"key": {"type": "string", "location": "query"}},
        "schemas": {name: {"id": name, "type": "object", "properties": {}} for name in schemas},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }


async def analyze(call: Call[Judging], body: Analysis) -> dict[str, Any]:
    """Score a comment as Perspective's clients ask. The key is a moderate token."""
    text = body.comment.text
    _check(body)
    spans = _sentences(text) if body.span_annotations else [text]
    context = [entry.text for entry in body.context.entries]
    whole, *parts = await judge_texts(call.role, [text, *spans] if spans[1:] else [text], context)
    detected = list(dict.fromkeys(each.language for each in whole if each.language))
    named = [body.languages] if isinstance(body.languages, str) else body.languages
    languages = named or detected or ["en"]
    unknown = [each for each in named if not call.role.covers(each.lower().partition("-")[0])]
    # A low score would pass for clean, where the model could not read the text.
    if not unknown and not any(each.assessed for each in whole):
        unknown = detected or ["und"]
    scores = {}
    for name, parameters in body.requested_attributes.items():
        value = score_of(whole, ATTRIBUTES.get(name, ()))
        if unknown or value is None:
            if body.drop_unsupported_attributes:
                continue
            listed = ",".join(unknown or languages)
            cause = f"Attribute {name} does not support request languages: {listed}"
            raise RefusedError(400, cause, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE")
        if value >= (least := parameters.score_threshold or 0):
            spanned = _span_scores(spans, parts or [whole], name, least)
            scores[name] = {"spanScores": spanned, "summaryScore": _score(value)}
    answer = {
        "attributeScores": scores,
        "languages": languages,
        "detectedLanguages": detected or ["en"],
    }
    return answer | ({"clientToken": body.client_token} if body.client_token else {})


def _check(body: Analysis) -> None:
    if not body.comment.text:
        raise RefusedError(400, "Comment must be non-empty.", "COMMENT_EMPTY")
    if len(body.comment.text.encode()) > _MOST_BYTES:
        raise RefusedError(400, "Comment text was too many bytes.", "COMMENT_TOO_LONG")
    if not body.requested_attributes:
        raise RefusedError(400, "Missing requested_attributes.", "NO_REQUESTED_ATTRIBUTES")
    unknown = body.requested_attributes.keys() - ATTRIBUTES
    if unknown and not body.drop_unsupported_attributes:
        cause = (
            f"Unknown requested attribute: {min(unknown)[:100]}. There are {', '.join(ATTRIBUTES)}."
        )
        raise RefusedError(400, cause, "UNKNOWN_ATTRIBUTE")


def _sentences(text: str) -> list[str]:
    """They join up to the text. Past the limit, the last one is all the rest."""
    found = [each for each in _SENTENCE.findall(text) if each]
    return [*found[: _MOST_SPANS - 1], *filter(None, ["".join(found[_MOST_SPANS - 1 :])])]


def _span_scores(
    spans: Sequence[str], verdicts: Sequence[Sequence[Verdict]], name: str, least: float
) -> list[dict[str, Any]]:
    scored, end = [], 0
    for span, own in zip(spans, verdicts, strict=True):
        begin, end = end, end + len(span.encode("utf-16-le")) // 2
        if (value := score_of(own, ATTRIBUTES[name]) or 0.0) >= least:
            scored.append({"begin": begin, "end": end, "score": _score(value)})
    return scored


def _score(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}
