"""Admit: validate the studio's records, and forward the events by match."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import merge

from aiokafka import ConsumerRecord

from stream_app.contract.events import Event, InvalidEventError, parse_event
from stream_app.judging.contexts import ContextShard
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import PARCEL_EVENTS, PARCEL_TEXT, match_partition, pack_events
from stream_app.kafka.registry import is_framed
from stream_app.kafka.role import Role

_RETRY_SECONDS = 1
_Admitted = tuple[ConsumerRecord, Event]


class Records:
    """Reads the chat topic's values, as the contract has them."""

    async def prepare(self, values: Sequence[bytes]) -> bool:
        """False if they cannot be read yet."""
        return True

    def read(self, value: bytes) -> Event:
        return parse_event(value)

    def sender(self, value: bytes) -> str | None:
        """Of a record that is no event, where that is not under `player_id`."""
        return None


class AdmitAgent:
    def __init__(self, role: Role[ContextShard], records: Records) -> None:
        self._role = role
        self._records = records

    async def __call__(self, batch: Batch) -> None:
        role, outbox = self._role, Outbox()
        if not await self._records.prepare([r.value or b"" for run in batch.values() for r in run]):
            role.consumer.inboxes[role.kafka.chat].put_back(_RETRY_SECONDS)
            return
        runs = [self._validate(records, outbox) for records in batch.values()]
        # Under any other key a match is spread over partitions, whose order only time can tell.
        spread = any(r.key != event.match_id.encode() for run in runs for r, event in run)
        role.consumer.inboxes[role.kafka.chat].aligned = spread
        routed: dict[int, list[_Admitted]] = defaultdict(list)
        for record, event in merge(*runs, key=lambda pair: (pair[0].timestamp, pair[1].sent_at)):
            routed[match_partition(event.game, event.match_id, role.partitions)].append(
                (record, event)
            )
        for partition, run in routed.items():
            outbox[role.kafka.admitted, partition] = [
                (None, self._pack(part)) for part in _parts(run)
            ]
        role.consumer.shortcut(await role.producer.deliver(outbox))

    def _validate(self, records: list[ConsumerRecord], outbox: Outbox) -> list[_Admitted]:
        run = []
        for record in records:
            try:
                if record.value is None:
                    raise InvalidEventError("The record's value is null")
                run.append((record, self._records.read(record.value)))
            except InvalidEventError as error:
                value = record.value or b""
                hint = ". Avro and Protobuf need --schema-registry" * (
                    is_framed(value) and "JSON" in str(error)
                )
                source, sender = Source.of(record), self._records.sender(value)
                self._role.reject(outbox, source, f"{error}{hint}", sender)
        return run

    def _pack(self, part: list[_Admitted]) -> bytes:
        events = [event for _, event in part]
        sources = [(record.partition, record.offset) for record, _ in part]
        return pack_events(part[0][0].timestamp, events, self._role.erased_at, sources=sources)


def _parts(run: list[_Admitted]) -> Iterator[list[_Admitted]]:
    start = text = 0
    for end, (_, event) in enumerate(run, 1):
        text += len(event.text)
        if end - start == PARCEL_EVENTS or text > PARCEL_TEXT or end == len(run):
            yield run[start:end]
            start, text = end, 0
