"""Admit: validate the studio's records, and forward the events by match."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge

from aiokafka import ConsumerRecord

from stream_app.contract.events import Event, InvalidEventError, parse_event
from stream_app.judging.contexts import ContextShard
from stream_app.kafka.dead_letters import Source
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.parcels import PARCEL_EVENTS, PARCEL_TEXT, match_partition, pack
from stream_app.kafka.role import Role

_Admitted = tuple[ConsumerRecord, Event]


class AdmitAgent:
    def __init__(self, role: Role[ContextShard]) -> None:
        self._role = role

    async def __call__(self, batch: Batch) -> None:
        role, outbox = self._role, Outbox()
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
                run.append((record, parse_event(record.value)))
            except InvalidEventError as error:
                self._role.reject(outbox, Source.of(record), str(error))
        return run

    def _pack(self, part: list[_Admitted]) -> bytes:
        events = [event for _, event in part]
        withheld = [
            i
            for i, event in enumerate(events)
            if event.sent_at <= self._role.erased_at(event.player_id)
        ]
        for index in withheld:
            events[index].text = ""
        sources = [(record.partition, record.offset) for record, _ in part]
        return pack(part[0][0].timestamp, events=events, sources=sources, withheld=withheld)


def _parts(run: list[_Admitted]) -> Iterator[list[_Admitted]]:
    start = text = 0
    for end, (_, event) in enumerate(run, 1):
        text += len(event.text)
        if end - start == PARCEL_EVENTS or text > PARCEL_TEXT or end == len(run):
            yield run[start:end]
            start, text = end, 0
