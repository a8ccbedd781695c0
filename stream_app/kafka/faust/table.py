"""A Faust table that recovers into the shards of `kafka/state.py`.

Faults: Faust writes the local store before the changelog and fences neither, so a crash loses
writes and a frozen worker overwrites newer ones. It only logs a changelog record that it fails to
apply, and trusts any local copy. Its RocksDB store gives each partition a 2 GB cache.
"""

from collections.abc import Iterable
from typing import Any

import faust
from faust.stores import memory
from faust.types import TP

from stream_app.kafka.faust.fatal import die


class _Store(memory.Store):  # type: ignore[type-arg]
    app: Any

    def persisted_offset(self, tp: TP) -> int:
        """One less, so that recovery applies the last record again. See `Shard.distrust`."""
        return max(-1, int(self.app.state_of_role.copies[tp.partition].offset) - 1)

    def apply_changelog_batch(self, batch: Iterable[Any], to_key: Any, to_value: Any) -> None:
        try:
            for event in batch:
                partition, unapplied = event.message.partition, self.app.consumer.unapplied
                if records := event.message.batch[partition]:
                    copy = self.app.state_of_role.copies[partition]
                    copy.restore({r.key: r.value for r in records}, records[-1].offset)
                if unapplied.get(partition) is event.message:
                    del unapplied[partition]
        except Exception as error:
            die(error)


class Table(faust.Table):  # type: ignore[type-arg]
    def _new_store(self) -> Any:
        return _Store("memory://", self.app, self, table_name=self.name, loop=self.loop)
