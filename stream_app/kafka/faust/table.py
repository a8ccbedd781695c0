"""A Faust table that is written in batches, changelog first.

Faults: Faust writes the local store before the changelog, so after a crash a replay looks like
a duplicate and the changelog never gets the write. It only logs a changelog record that it
fails to apply. Its store gives each partition a 2 GB cache, and never deletes one that moved.
"""

import asyncio
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from time import time
from typing import Any, Generic, TypeVar

import faust
from faust.stores import rocksdb
from faust.types import TP

from stream_app.kafka.faust.fatal import die
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.shard import Changes, Shard, encode

S = TypeVar("S", bound=Shard)

# An older copy could hold rows whose deletions the changelog has since dropped.
_TRUSTED_SECONDS = 86_400


class _Store(rocksdb.Store):
    """Faust's RocksDB store, with a shard for each partition's database."""

    table: Any
    _dbs: Any

    def _open_for_partition(self, partition: int) -> Any:
        self.drop_stale_copies()
        return self.table.shard_type(self.partition_path(partition))

    def persisted_offset(self, tp: TP) -> int | None:
        shard: Shard = self._db_for_partition(tp.partition)
        return shard.offset

    def apply_changelog_batch(self, batch: Iterable[Any], to_key: Any, to_value: Any) -> None:
        try:
            for event in batch:
                for partition, records in event.message.batch.items():
                    shard = self._db_for_partition(partition)
                    changes = {r.key: shard.decode(r.key, r.value) for r in records}
                    shard.apply(changes, {r.key: r.value for r in records}, event.message.offset)
        except Exception as error:
            die(error)

    def revoke_partitions(self, table: Any, tps: set[TP]) -> None:
        for tp in tps:
            if tp.topic == table.changelog_topic_name and tp.partition in self._dbs:
                self._dbs.pop(tp.partition).close()

    def drop_stale_copies(self) -> None:
        """Of partitions that moved away, or from before a long stop."""
        held = {self.partition_path(partition) for partition in self._dbs}
        for path in held:
            path.touch()
        for path in set(Path(self.path).glob(f"{self.basename}-*.db")) - held:
            if time() - path.stat().st_mtime > _TRUSTED_SECONDS:
                shutil.rmtree(path)


class Table(faust.Table, Generic[S]):  # type: ignore[type-arg]
    app: Any
    data: Any

    def __init__(self, app: Any, *, shard_type: type[S], **options: Any) -> None:
        # Each changelog event is already a batch, so recovery buffers none.
        super().__init__(app, recovery_buffer_size=1, **options)
        self.shard_type = shard_type
        # Held from reading a row to writing what follows from it.
        self.lock = asyncio.Lock()
        # Those of the partitions that this worker owns, as of its last recovery.
        self.shards: Mapping[int, S] = {}
        # Rows that neither the changelog nor the shards hold yet.
        self.deferred: dict[int, Changes] = {}

    def _new_store(self) -> Any:
        return _Store("rocksdb://", self.app, self, table_name=self.name, loop=self.loop)

    @property
    def copies(self) -> Mapping[int, S]:
        """The shards that are open now: owned ones, and standbys of other workers'."""
        copies: Mapping[int, S] = self.data._dbs
        return copies

    def note_owned(self) -> None:
        topic, is_active = self.changelog_topic_name, self.app.assignor.is_active
        self.shards = {n: shard for n, shard in self.copies.items() if is_active(TP(topic, n))}

    def drop_stale_copies(self) -> None:
        self.data.drop_stale_copies()

    def defer(self, changes: Mapping[int, Changes]) -> None:
        """Leave rows for the next write, which comes before the next commit at the latest."""
        for partition, rows in changes.items():
            self.deferred.setdefault(partition, {}).update(rows)

    async def flush(self) -> None:
        """Until every row that is deferred now is written."""
        if due := self.deferred:
            async with self.lock:
                if self.deferred is due:
                    await self.write({})

    async def write(self, changes: Mapping[int, Changes], outbox: Outbox | None = None) -> None:
        """Deliver the deferred rows, the changes and `outbox`, and only then apply the rows."""
        outbox = Outbox() if outbox is None else outbox
        topic = self.changelog_topic_name
        self.defer(changes)
        values = {partition: encode(rows) for partition, rows in self.deferred.items() if rows}
        for partition, encoded in values.items():
            outbox[topic, partition].extend(encoded.items())
        delivered = await self.app.producer.deliver(outbox)
        offsets = {each.to: each.offset + len(each.records) - 1 for each in delivered}
        written, self.deferred = self.deferred, {}
        for partition, encoded in values.items():
            self.shards[partition].apply(written[partition], encoded, offsets[topic, partition])
