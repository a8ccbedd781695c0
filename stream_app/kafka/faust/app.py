"""The Faust app, with this folder's consumer, producer and tables in place of its own."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import faust
from faust.transport.drivers import aiokafka as driver

from stream_app.contract.errors import UserError
from stream_app.contract.worker import TableName
from stream_app.kafka.faust.assignor import Assignor
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.faust.inbox import Batch
from stream_app.kafka.faust.lease import SESSION_SECONDS
from stream_app.kafka.faust.producer import Producer
from stream_app.kafka.faust.table import Table
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.shard import Shard

S = TypeVar("S", bound=Shard)


class _Transport(driver.Transport):
    Consumer = Consumer
    Producer = Producer


class App(faust.App):
    def __init__(
        self, kafka: KafkaSettings, partitions: int, standbys: int, data_dir: Path, url: str
    ) -> None:
        self.kafka = kafka
        self.partitions = partitions
        self._recovered: list[Callable[[], None]] = []
        super().__init__(
            kafka.prefix,
            # The clients take their addresses from `kafka`. This only chooses the driver.
            broker="kafka://",
            canonical_url=url,
            # Faust expands braces in a path.
            datadir=str(data_dir).replace("{", "{{").replace("}", "}}"),
            key_serializer="raw",
            value_serializer="raw",
            broker_commit_interval=1,
            broker_session_timeout=SESSION_SECONDS,
            table_standby_replicas=standbys,
            PartitionAssignor=Assignor,
            # Faust's own topics have one replica and whatever size it guesses.
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker, self)

    def batch_table(self, name: TableName, shard_type: type[S]) -> Table[S]:
        changelog = self.topic(self.kafka.changelog(name), acks=False)
        table = Table(
            self,
            name=name,
            shard_type=shard_type,
            changelog_topic=changelog,
            beacon=self.tables.beacon,
        )
        self.tables.add(table)
        self.on_recovered(table.note_owned)

        # Housekeeping writes outside any event, so Faust does not know to wait for it.
        async def finish_writing(*arguments: Any, **options: Any) -> None:
            async with table.lock:
                pass

        self.on_partitions_revoked.connect(finish_writing, weak=False)
        return table

    def batch_agent(
        self, name: str, topic: str, process: Callable[[Batch], Awaitable[None]]
    ) -> None:
        """Acknowledges a batch once `process` has returned. Faust's `take` acknowledges anyway."""

        async def agent(stream: Any) -> None:
            async for event in stream.noack().events():
                try:
                    await process(event.message.batch)
                except Exception as error:
                    die(error)
                event.ack()

        self.agent(self.topic(topic), name=name)(agent)

    def check_partitions(self, cluster: Any) -> None:
        """Faust would carry on without a deleted topic, or with keys in the wrong partitions."""
        for topic in (self.kafka.chat, *self.kafka.copartitioned):
            size = len(cluster.partitions_for_topic(topic) or ())
            if not size:
                raise UserError(f"the topic {topic} is gone")
            if size != self.partitions and topic != self.kafka.chat:
                raise UserError(f"{topic} went from {self.partitions} partitions to {size}")

    def on_recovered(self, callback: Callable[[], None]) -> None:
        """Runs before the agents resume. Faust would swallow what its own callbacks raise."""
        self._recovered.append(callback)

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        for callback in self._recovered:
            callback()
        self.consumer.start_streams()  # type: ignore[attr-defined]

    def _crash(self, reason: BaseException) -> None:
        """Faust's orderly stop after a crash can wait for ever on an unacknowledged event."""
        die(reason)
