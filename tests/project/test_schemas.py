import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from schemas.generate import documents
from stream_app.contract.events import InvalidEventError, parse_event
from stream_app.local.service import SAMPLE
from tests.support.commands import records, run

SCHEMAS = Path(__file__).parents[2] / "schemas"
EVENT = {"message_id": 1, "match_id": "m", "player_id": "p", "text": "", "sent_at": 1772618400000}


def validator(name):
    schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_committed_schemas_are_the_generated_ones():
    committed = {path.name: path.read_text() for path in SCHEMAS.glob("*.json")}
    assert committed == documents(), "run `make schemas`"


def test_real_verdicts_fit_their_schema_and_have_no_other_fields():
    verdict = validator("verdict")
    verdicts = records(run("moderate", SAMPLE, "--start", "now").stdout)
    assert any("evidence" in record for record in verdicts)
    for record in verdicts:
        verdict.validate(record)
        assert record.keys() <= verdict.schema["properties"].keys()


@pytest.mark.parametrize(
    "change", [{}, {"sent_at": "2026-03-04T10:00:00Z"}, {"team": None}, {"unknown": [1]}]
)
def test_the_schema_and_the_worker_accept_the_same_events(change):
    validator("chat-event").validate(EVENT | change)
    parse_event(EVENT | change)


@pytest.mark.parametrize(
    "change", [{"text": 7}, {"text": "x" * 10_001}, {"player_id": 1.5}, {"sent_at": None}]
)
def test_the_schema_and_the_worker_refuse_the_same_events(change):
    assert not validator("chat-event").is_valid(EVENT | change)
    with pytest.raises(InvalidEventError):
        parse_event(EVENT | change)
