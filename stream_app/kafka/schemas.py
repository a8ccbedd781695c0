"""From a registry's schemas to what decodes their records. It needs the `registry` extra."""

import io
import json
from base64 import b64decode
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from pydantic_core import from_json

Decoder = Callable[[bytes], Any]
# Each has its `kind`, its `text`, and the `name` by which later ones import it.
_Schemas = Sequence[dict[str, Any]]


def decoder(schemas: _Schemas) -> Decoder:
    """Of the last schema, which may refer to the others."""
    return {"AVRO": _avro, "PROTOBUF": _protobuf, "JSON": _json}[schemas[-1]["kind"]](schemas)


def _json(schemas: _Schemas) -> Decoder:
    return from_json


def _avro(schemas: _Schemas) -> Decoder:
    named: dict[str, Any] = {}
    for text in dict.fromkeys(schema["text"] for schema in schemas):
        parsed = fastavro.parse_schema(json.loads(text), named)
    return lambda payload: fastavro.schemaless_reader(io.BytesIO(payload), parsed, None)


def _protobuf(schemas: _Schemas) -> Decoder:
    pool = descriptor_pool.DescriptorPool()
    for schema in schemas:
        file = descriptor_pb2.FileDescriptorProto.FromString(b64decode(schema["text"]))
        file.name = schema["name"] or "the-record.proto"
        for dependency in file.dependency:
            _add_well_known(pool, dependency)
        if not file.name.startswith("google/protobuf/"):
            pool.Add(file)
    top = pool.FindFileByName(file.name).message_types_by_name

    def decode(payload: bytes) -> Any:
        stream = io.BytesIO(payload)
        # The message's place among those of its file, written as Avro writes numbers.
        number: Callable[[], Any] = partial(fastavro.schemaless_reader, stream, "int", None)
        places = [number() for _ in range(number())]
        descriptor = top[file.message_type[places[0] if places else 0].name]
        for place in places[1:]:
            descriptor = descriptor.nested_types[place]
        message = message_factory.GetMessageClass(descriptor).FromString(stream.read())
        return json_format.MessageToDict(
            message,
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )

    return decode


def _add_well_known(pool: Any, name: str) -> None:
    """A registry need not hold Google's own types, such as Timestamp."""
    folder, _, file = name.rpartition("/")
    if folder == "google/protobuf":
        module = import_module(f"google.protobuf.{file.removesuffix('.proto')}_pb2")
        for dependency in module.DESCRIPTOR.dependencies:
            _add_well_known(pool, dependency.name)
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
