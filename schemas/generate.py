"""Writes the contract's schemas beside this file. Run it with `make schemas`."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter

from stream_app.contract.events import Event
from stream_app.contract.propensity import Propensity
from stream_app.contract.sanctions import Sanction
from stream_app.contract.verdicts import Correction, DeadLetter, Erasure, Report, Verdict
from stream_app.web.openapi import openapi

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_WRITTEN = {
    "verdict": Verdict,
    "correction": Correction,
    "erasure": Erasure,
    "report": Report,
    "sanction": Sanction,
    "dead-letter": DeadLetter,
    "propensity": Propensity,
}
# What the worker does with each topic, its records, and their key.
_TOPICS = {
    "chat": ("receive", ["chat-event"], "Any. `match_id` keeps a match in order."),
    "verdicts": (
        "send",
        ["verdict", "correction", "erasure", "report"],
        "The `player_id`, in UTF-8.",
    ),
    "sanctions": ("send", ["sanction"], "The `player_id`, in UTF-8."),
    "dead-letters": ("send", ["dead-letter"], "As received."),
}


def documents() -> dict[str, str]:
    """Each file's name and content."""
    records = {"chat-event": TypeAdapter(Event).json_schema()}
    records |= {name: _schema(kind) for name, kind in _WRITTEN.items()}
    schemas = {
        f"{name}.schema.json": {"$schema": _DIALECT, **schema} for name, schema in records.items()
    }
    schemas |= {"asyncapi.json": _asyncapi(), "openapi.json": openapi()}
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


def _schema(kind: type) -> dict[str, Any]:
    parts = msgspec.json.schema(kind)["$defs"]
    root: dict[str, Any] = parts.pop(kind.__name__)
    return root | ({"$defs": parts} if parts else {})


def _asyncapi() -> dict[str, Any]:
    references, parts = msgspec.json.schema_components(
        _WRITTEN.values(), ref_template="#/components/schemas/{name}"
    )
    payloads = dict(zip(_WRITTEN, references, strict=True))
    payloads["chat-event"] = {"$ref": "#/components/schemas/Event"}
    parts["Event"] = TypeAdapter(Event).json_schema()
    channels = {
        topic: {
            "address": f"{{prefix}}.{topic}",
            "parameters": {"prefix": {"default": "matchwarden"}},
            "messages": {
                name: {
                    "payload": payloads[name],
                    "bindings": {"kafka": {"key": {"type": "string", "description": key}}},
                }
                for name in records
            },
        }
        for topic, (_, records, key) in _TOPICS.items()
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Matchwarden", "version": version("matchwarden")},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            f"{action}-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for topic, (action, _, _) in _TOPICS.items()
        },
        "components": {"schemas": parts},
    }


if __name__ == "__main__":
    for name, content in documents().items():
        Path(__file__).with_name(name).write_text(content)
