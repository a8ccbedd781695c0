"""The assigned partitions: which are being fetched, and how far each has come.

Faults: Faust pauses partitions only in its own books, and drops what aiokafka fetches meanwhile.
Here the pause is aiokafka's own. Both skip in silence the records that retention has deleted.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition

from stream_app.clock import now_ms
from stream_app.kafka.faust.inbox import Inbox
from stream_app.kafka.outbox import Delivery


class Partitions:
    """One assignment. It outlives its revocation, for the last commit."""

    def __init__(self, states: Mapping[TopicPartition, Any], inboxes: Mapping[str, Inbox]) -> None:
        # aiokafka's state of each partition.
        self._states = states
        self._inboxes = inboxes
        # Since when each has been asked for without an answer.
        self._asked_at: dict[TopicPartition, int] = {}

    def __iter__(self) -> Iterator[TopicPartition]:
        return iter(self._states)

    def report_resets(self, report: Callable[[TopicPartition, int, int], None]) -> None:
        """`report` gets an input's position, and where it went on because that was out of range."""

        def awaited(tp: TopicPartition, state: Any, strategy: int) -> None:
            lost = state._position
            type(state).await_reset(state, strategy)
            if lost is not None:
                state._position_fut.add_done_callback(lambda _: report(tp, lost, state._position))

        for tp, state in self._states.items():
            if tp.topic in self._inboxes:
                state.await_reset = partial(awaited, tp, state)

    def fetch_only(self, wanted: Callable[[TopicPartition], bool]) -> None:
        for tp, state in self._states.items():
            if not wanted(tp):
                if not state.paused:
                    state.pause()
            elif state.paused:
                state.resume()
                if (state.timestamp or 0) >= self._asked_at.get(tp, 0):
                    self._asked_at[tp] = now_ms()

    def position(self, tp: TopicPartition) -> int | None:
        """The next offset to fetch."""
        position: int | None = self._states[tp]._position
        return position

    def take_own(self, delivered: Iterable[Delivery]) -> None:
        """Count as fetched the records that come next. aiokafka drops an outdated answer."""
        for to, offset, timestamp, records in delivered:
            tp, inbox = TopicPartition(*to), self._inboxes.get(to[0])
            if inbox is None or tp not in self._states or inbox.is_full(tp.partition):
                continue
            # Otherwise another writer's records come first, or a fetch has brought these.
            if self.position(tp) == offset:
                self._states[tp].consumed_to(offset + len(records))
                fetched = [
                    ConsumerRecord(*to, n, timestamp, 0, key, value, None, 0, len(value or b""), ())
                    for n, (key, value) in enumerate(records, offset)
                ]
                inbox.put(tp.partition, fetched)

    def is_behind(self, tp: TopicPartition) -> bool:
        """Whether the broker may have more than we have fetched."""
        state = self._states[tp]
        return state.lso is None or (state._position or 0) < state.lso

    def behind(self, topic: str) -> list[int]:
        return [tp.partition for tp in self if tp.topic == topic and self.is_behind(tp)]

    def finished(self) -> dict[TopicPartition, int]:
        """For each input, the offset below which everything is acknowledged."""
        offsets = {}
        for tp in self:
            if tp.topic in self._inboxes:
                first = self._inboxes[tp.topic].first_unfinished(tp.partition)
                offset = self.position(tp) if first is None else first.offset
                if offset is not None:
                    offsets[tp] = offset
        return offsets

    def lags(self) -> dict[TopicPartition, int]:
        """Unfinished records of each input, as far as the last fetch knew."""
        return {
            tp: max(0, end - offset)
            for tp, offset in self.finished().items()
            if (end := self._states[tp].lso) is not None
        }

    def waiting_since(self, topic: str, partition: int) -> int | None:
        """When a partition's first unfinished record was published."""
        first = self._inboxes[topic].first_unfinished(partition)
        return None if first is None else int(first.timestamp)

    def as_of(self, topic: str, partition: int) -> int | None:
        """The time up to which a partition is finished. None while that is unknown."""
        if since := self.waiting_since(topic, partition):
            return since
        tp = TopicPartition(topic, partition)
        return None if self.is_behind(tp) else int(self._states[tp].timestamp)

    def caught_up_to(self) -> int:
        """The time up to which every input is finished. 0 while that is unknown."""
        return min(
            (self.as_of(*tp) or 0 for tp in self if tp.topic in self._inboxes), default=now_ms()
        )

    def unread(self, tp: TopicPartition) -> int | None:
        """How many records the broker had beyond ours, those of an open transaction included."""
        state = self._states[tp]
        return None if state.highwater is None else state.highwater - (state._position or 0)

    def silences(self) -> dict[TopicPartition, float]:
        """For how many seconds each partition that is being fetched has not answered."""
        return {
            tp: (now_ms() - max(state.timestamp or 0, self._asked_at[tp])) / 1000
            for tp, state in self._states.items()
            if not state.paused
        }
