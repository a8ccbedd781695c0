"""One topic's fetched records, handed to its agent a batch at a time.

Faults: one Faust event per record costs more than the model does. Faust's `_new_offset` commits
past unacknowledged events, and crawls over the gaps that transactions leave. Here one batch is
out at a time, and a partition is committed up to its first unfinished record.
"""

from collections import defaultdict, deque
from collections.abc import Collection
from time import monotonic

from aiokafka import ConsumerRecord

# Records by partition, each list in its partition's order.
Batch = dict[int, list[ConsumerRecord]]

# What a record weighs besides its value, so that empty ones fill a batch too.
_RECORD_BYTES = 64
# How long an aligned inbox waits for a partition that has more to fetch.
_ALIGN_SECONDS = 1.0


def _weight(record: ConsumerRecord) -> int:
    weight: int = record.serialized_value_size + record.serialized_key_size + _RECORD_BYTES
    return weight


class Inbox:
    def __init__(
        self, *, aligned: bool = False, linger: float = 0, batch_bytes: int = 384 * 1024
    ) -> None:
        self._batch_bytes = batch_bytes
        # Whether to hand out the partitions level in time, rather than each at its own pace.
        self.aligned = aligned
        # How long to leave a partition unfetched once it is caught up, for larger batches.
        self._linger = linger
        # Until then a request waits for this topic, and it does not linger.
        self.hurried_until = 0.0
        self.out: Batch | None = None
        self.out_since = self._rests_until = 0.0
        self._waiting: dict[int, deque[ConsumerRecord]] = {}
        self._bytes: dict[int, int] = defaultdict(int)
        self._awaited_since: dict[int, float] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting) and monotonic() > self._rests_until

    def is_full(self, partition: int) -> bool:
        return self._bytes[partition] > self._batch_bytes

    def put(self, partition: int, records: list[ConsumerRecord]) -> None:
        self._waiting.setdefault(partition, deque()).extend(records)
        self._bytes[partition] += sum(map(_weight, records))
        self._awaited_since.pop(partition, None)

    def wants(self, partition: int, *, behind: bool) -> bool:
        """Whether to fetch more of a partition now."""
        if self.is_full(partition):
            return False
        return behind or not self.hurried_until < monotonic() < self.out_since + self._linger

    def first_unfinished(self, partition: int) -> ConsumerRecord | None:
        records = (self.out or {}).get(partition) or self._waiting.get(partition)
        return records[0] if records else None

    def take(self, behind: Collection[int]) -> Batch | None:
        """The next batch, with an equal share for each partition so that none starves.

        `behind` are the partitions that have more on the broker.
        """
        if self.out is not None or not self._waiting or (self.aligned and self._awaits(behind)):
            return None
        share = self._batch_bytes // len(self._waiting)
        batch = {partition: self._peek(partition, share) for partition in self._waiting}
        if self.aligned:
            self._cut_level(batch, behind)
        for partition, records in batch.items():
            waiting = self._waiting[partition]
            for record in records:
                waiting.popleft()
                self._bytes[partition] -= _weight(record)
            if not waiting:
                del self._waiting[partition]
        self.out = {partition: records for partition, records in batch.items() if records}
        self.out_since = monotonic()
        return self.out

    def put_back(self, seconds: float) -> None:
        """Hand out the batch again later, and hold up no rebalance meanwhile."""
        for partition, records in (self.out or {}).items():
            self._waiting.setdefault(partition, deque()).extendleft(reversed(records))
            self._bytes[partition] += sum(map(_weight, records))
        self.out, self._rests_until = {}, monotonic() + seconds

    def clear(self) -> None:
        self.out = None
        self._waiting.clear()
        self._bytes.clear()
        self._awaited_since.clear()

    def _peek(self, partition: int, share: int) -> list[ConsumerRecord]:
        if self._bytes[partition] <= share:
            return list(self._waiting[partition])
        records = []
        for record in self._waiting[partition]:
            records.append(record)
            share -= _weight(record)
            if share <= 0:
                break
        return records

    def _awaits(self, behind: Collection[int]) -> bool:
        now = monotonic()
        since = [self._awaited_since.setdefault(p, now) for p in behind if p not in self._waiting]
        return any(now - moment < _ALIGN_SECONDS for moment in since)

    def _cut_level(self, batch: Batch, behind: Collection[int]) -> None:
        """Hold back whatever is later than another partition's next records may be."""
        ends = [
            max(record.timestamp for record in records)
            for partition, records in batch.items()
            if partition in behind or len(records) < len(self._waiting[partition])
        ]
        if ends:
            level = min(ends)
            for records in batch.values():
                later = (i for i, record in enumerate(records) if record.timestamp > level)
                del records[next(later, len(records)) :]
