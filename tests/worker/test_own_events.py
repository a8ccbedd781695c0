"""A studio's own events: nested JSON, metadata, Avro and Protobuf."""

import json
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
)

from tests.support.cluster import INSULT, event, eventually
from tests.support.registry import mock_registry

STEAM_ID = 76561198000000001
COLUMNS = (
    "--column",
    "player_id=sender.steam",
    "--column",
    "text=line",
    "--column",
    "metadata=sender",
)
SENDER = {"type": "record", "name": "Sender", "fields": [{"name": "steam", "type": "long"}]}
AVRO = {
    "type": "record",
    "name": "Chat",
    "fields": [
        {"name": "message_id", "type": "string"},
        {"name": "lobby", "type": ["null", "string"]},
        {"name": "sender", "type": SENDER},
        {"name": "line", "type": "string"},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
PROTOBUF = [
    """name: "sender.proto" syntax: "proto3"
    message_type { name: "Sender" field { name: "steam" number: 1 type: TYPE_INT64 } }""",
    """name: "chat.proto" syntax: "proto3"
    dependency: ["sender.proto", "google/protobuf/timestamp.proto"]
    message_type { name: "Unused" }
    message_type { name: "Events" nested_type { name: "Chat"
        field { name: "message_id" number: 1 type: TYPE_STRING }
        field { name: "lobby" number: 2 type: TYPE_STRING }
        field { name: "sender" number: 3 type_name: ".Sender" }
        field { name: "line" number: 4 type: TYPE_STRING }
        field { name: "time" number: 5 type_name: ".google.protobuf.Timestamp" } } }""",
]


def own(message_id, text=INSULT):
    return {"message_id": message_id, "lobby": "m", "sender": {"steam": STEAM_ID}, "line": text}


def protobuf_class():
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for text in PROTOBUF:
        pool.AddSerializedFile(
            text_format.Parse(text, descriptor_pb2.FileDescriptorProto()).SerializeToString()
        )
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Events.Chat"))


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with mock_registry() as server:
        yield server


def test_avro_protobuf_and_json_are_read_and_wait_for_a_registry_that_is_down(deployment, registry):
    client, chat, time = (
        SchemaRegistryClient({"url": registry.url}),
        protobuf_class(),
        datetime.now(UTC),
    )
    about = SerializationContext(deployment.chat, MessageField.VALUE)
    avro, protobuf = AvroSerializer(client, json.dumps(AVRO)), ProtobufSerializer(chat, client)
    records = [
        avro(own("avro") | {"time": time}, about),
        protobuf(chat(**own("protobuf"), time=time), about),
        protobuf(chat(**own("empty", ""), time=time), about),
        deployment.encode(own("json") | {"time": time.isoformat()}),
    ]
    bad = [records[0][:9], b"\0\0\0\0\x63unknown", deployment.encode(own("no time"))]
    bad += [b"\0\xff\xff\xff\xff", deployment.encode(dict.fromkeys(map(str, range(30_000))))]
    registry.down = True
    worker = deployment.start_worker(
        "--schema-registry", registry.url, *COLUMNS, "--stall-timeout", "4"
    )
    deployment.publish(records + bad, partition=0)

    eventually(lambda: registry.asked > 6, "longer than a stuck worker lives")
    assert deployment.read("verdicts") == deployment.read("dead-letters") == []
    assert worker.ask("/v1/moderate", event("asked", INSULT))["toxic"]
    assert worker.metric("matchwarden_lag_records") >= len(records + bad)
    registry.down = False
    deployment.settle()

    verdicts = [each for each in deployment.read("verdicts") if each["player_id"] == str(STEAM_ID)]
    judged = [(each["message_id"], each["toxic"]) for each in verdicts]
    assert judged == [("avro", True), ("protobuf", True), ("empty", False), ("json", True)]
    assert {each["sent_at"] // 1000 for each in verdicts} == {int(time.timestamp())}
    assert verdicts[0]["metadata"] == {"steam": STEAM_ID}
    assert [letter["reason"][:30] for letter in deployment.read("dead-letters")] == [
        "It does not fit its schema 1 (",
        "The schema 99 is not in the re",
        "no sent_at",
        "The schema 4294967295 is not i",
        "The record has over 500 keys",
    ]

    worker.ask(f"/v1/players/{STEAM_ID}", method="DELETE")
    deployment.publish(
        [avro(own("") | {"lobby": None, "time": time}, about), records[0]], partition=0
    )
    deployment.settle()
    assert deployment.read("dead-letters")[-1]["original_base64"] == ""
    assert ["metadata" in each for each in deployment.read("verdicts") if each.get("erased")] == [
        False
    ]


def test_metadata_comes_back_exactly_and_too_much_is_refused(shared):
    metadata = {"shard": "eu", "big": 2**70, "list": [1.5, None]}
    long = event("long", "gg " * 1000, metadata=metadata)
    shared.publish(
        [event(1, metadata=metadata), long, event(2, metadata="x" * 1024), event(3), b"\0\0\0\0\1"],
        partition=0,
    )
    shared.settle()

    assert {name: v.get("metadata") for name, v in shared.verdicts().items()} == {
        "1": metadata,
        "long": metadata,
        "3": None,
    }
    too_much, framed = (letter["reason"] for letter in shared.read("dead-letters"))
    assert "metadata: should have at most 1024" in too_much and "--schema-registry" in framed
