"""What the agents share: the app, its tables, and the way out for dead letters."""

from pathlib import Path
from typing import cast

from stream_app.contract.events import Event, digest
from stream_app.judging.contexts import ContextShard
from stream_app.kafka.dead_letters import Source, dead_letter, readable_ids
from stream_app.kafka.faust.app import App
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.producer import Producer
from stream_app.kafka.metrics import Metrics
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import Topics, key_hash
from stream_app.ledger.players import PlayerShard


class Pipeline:
    def __init__(
        self, kafka: KafkaSettings, layout: Topics, standbys: int, data_dir: Path, url: str
    ) -> None:
        self.kafka = kafka
        self.partitions = layout.partitions
        self._dead_letter_partitions = layout.dead_letter_partitions
        self.app = App(kafka, layout.partitions, standbys, data_dir, url)
        self.contexts = self.app.batch_table("contexts", ContextShard)
        self.players = self.app.batch_table("players", PlayerShard)
        self.consumer = cast(Consumer, self.app.consumer)
        self.producer = cast(Producer, self.app.producer)
        self.metrics = Metrics()

    def player_partition(self, player_id: str) -> int:
        return key_hash(player_id) % self.partitions

    def erased_at(self, player_id: str) -> int | None:
        """Every partition knows every erasure, so any one of ours can say."""
        for shard in self.contexts.shards.values():
            return shard.erased.get(digest(player_id)) if shard.erased else None
        return None

    def is_withheld(self, event: Event) -> bool:
        """Whether the event's text may not be republished."""
        erased_at = self.erased_at(event.player_id)
        return erased_at is not None and event.sent_at <= erased_at

    def reject(self, outbox: Outbox, source: Source, reason: str) -> None:
        player_id = readable_ids(source.value).get("player_id")
        withhold = player_id is not None and self.erased_at(player_id) is not None
        partition = source.partition % self._dead_letter_partitions
        outbox[self.kafka.dead_letters, partition].append(
            dead_letter(source, reason, withhold=withhold)
        )
        self.metrics.dead_letters.inc()
