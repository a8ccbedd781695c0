"""A role's Faust app, with this folder's consumer, producer and table in place of its own."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.kafka.faust.assignor import Assignor
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.faust.inbox import Batch, Inbox
from stream_app.kafka.faust.lease import SESSION_SECONDS
from stream_app.kafka.faust.producer import Producer
from stream_app.kafka.faust.table import Table
from stream_app.kafka.settings import Deployment
from stream_app.kafka.state import State


class _Transport(driver.Transport):
    Consumer = Consumer
    Producer = Producer


class _TableManager(TableManager):
    async def sleep(self, n: Any, **options: Any) -> None:
        """Faust waits a second at each start for tables that might still be declared."""


class App(faust.App):
    def __init__(
        self,
        deployment: Deployment,
        role: RoleName,
        state: State[Any],
        inboxes: Mapping[str, Inbox],
        prepare: Callable[[], Awaitable[None]],
        skipped: Callable[[Any, int, int], None],
    ) -> None:
        """`prepare` runs after each recovery, before the agents resume."""
        self.kafka, self.partitions = deployment.kafka, deployment.topics.partitions
        self.url, self.changelog = deployment.url, self.kafka.changelog(role)
        self.state_of_role, self.inboxes, self.prepare = state, inboxes, prepare
        self.skipped = skipped
        super().__init__(
            self.kafka.group(role),
            # The clients take their addresses from `kafka`. This only chooses the driver.
            broker="kafka://",
            # Faust expands braces in a path.
            datadir=str(state.folder).replace("{", "{{").replace("}", "}}"),
            key_serializer="raw",
            value_serializer="raw",
            broker_commit_interval=1,
            broker_session_timeout=SESSION_SECONDS,
            # After this time recovery would go on without the changelog's end.
            broker_request_timeout=10**9,
            # A copy that is ahead of its changelog is rebuilt, where Faust would crash.
            recovery_consistency_check=False,
            table_standby_replicas=deployment.worker.standbys,
            PartitionAssignor=Assignor,
            TableManager=_TableManager,
            # Faust's own topics have one replica and whatever size it guesses.
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        # Each changelog event is already a batch, so recovery buffers none.
        options: Any = {"recovery_buffer_size": 1, "beacon": self.tables.beacon}
        changelog = self.topic(self.changelog, acks=False)
        self.tables.add(Table(self, name=role, changelog_topic=changelog, **options))

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker, self)

    def batch_agent(self, topic: str, process: Callable[[Batch], Awaitable[None]]) -> None:
        """Acknowledges a batch once `process` has returned. Faust's `take` acknowledges anyway."""

        async def agent(stream: Any) -> None:
            async for event in stream.noack().events():
                try:
                    await process(event.message.batch)
                except Exception as error:
                    die(error)
                event.ack()

        self.agent(self.topic(topic), name=topic)(agent)

    def check_partitions(self, cluster: Any) -> None:
        """Faust would carry on without a deleted topic, or with keys in the wrong partitions."""
        for topic in (*self.inboxes, self.changelog):
            size = len(cluster.partitions_for_topic(topic) or ())
            if not size:
                raise UserError(f"the topic {topic} is gone")
            if size != self.partitions and topic != self.kafka.chat:
                raise UserError(f"{topic} went from {self.partitions} partitions to {size}")

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        self.consumer.recovered()  # type: ignore[attr-defined]

    def _crash(self, reason: BaseException) -> None:
        """Faust's orderly stop after a crash can wait for ever on an unacknowledged event."""
        die(reason)
