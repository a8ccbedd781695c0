"""The policy in force: the last one that was published, or else the worker's own."""

import asyncio
import logging
from collections.abc import Callable
from uuid import uuid4

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.policies import PublishedPolicy
from stream_app.contract.roles import ConflictError, NotStoredError
from stream_app.contract.verdicts import SCHEMA_VERSION
from stream_app.kafka.policies import accepted
from stream_app.kafka.role import WRITE_SECONDS, within
from stream_app.kafka.settings import KafkaSettings
from stream_app.moderation.policies import PolicyText, parse_policy
from stream_app.policy.rules import Policy

log = logging.getLogger(__name__)


class Policies:
    """Implements `contract.roles.Policies`."""

    def __init__(
        self, kafka: KafkaSettings, own: PolicyText, model_threshold: float | None
    ) -> None:
        self._kafka, self._own, self._model_threshold = kafka, own, model_threshold
        self._topic = TopicPartition(kafka.policies, 0)
        self._consumer = AIOKafkaConsumer(
            **kafka.connection(), auto_offset_reset="earliest", fetch_max_wait_ms=500
        )
        # How many of the topic's records are taken in.
        self._read = 0
        self.history: list[PublishedPolicy] = []
        self.policy = self._parsed(None)

    @property
    def toml(self) -> str:
        published = self.history[-1].toml if self.history else None
        return self._own.toml if published is None else published

    async def start(self) -> None:
        """Returns with the policy that is in force, so that no line is judged by an older one."""
        await self._consumer.start()
        self._consumer.assign([self._topic])
        end = (await self._consumer.end_offsets([self._topic]))[self._topic]
        records = []
        while await self._consumer.position(self._topic) < end:
            records += await self._fetch()
        await self._take(records)

    async def follow(self, use: Callable[[Policy], None]) -> None:
        try:
            while True:
                if records := await self._fetch():
                    await self._take(records)
                    use(self.policy)
                    self._read = records[-1].offset + 1
        finally:
            await self._consumer.stop()

    async def publish(
        self, toml: str | None, changed_by: str, note: str | None, replaces: int | None
    ) -> PublishedPolicy:
        policy = await asyncio.to_thread(self._parsed, toml)
        record = PublishedPolicy(
            toml=toml,
            version=None if toml is None else policy.version,
            changed_by=changed_by,
            note=note,
            replaces=replaces,
            changed_at=now_ms(),
            schema_version=SCHEMA_VERSION,
        )
        connection = self._kafka.connection() | self._kafka.producing()
        async with (
            within(2 * WRITE_SECONDS, "Kafka's acknowledgement"),
            AIOKafkaProducer(**connection) as producer,
        ):
            if replaces is not None and replaces < self.number:
                raise self._conflict(replaces)
            # Each has a key of its own, so that compaction keeps them all.
            key, value = uuid4().hex.encode(), msgspec.json.encode(record)
            stored = await producer.send_and_wait(self._topic.topic, value, key, partition=0)
            record.number = stored.offset + 1
            while self._read < record.number:
                await asyncio.sleep(0.01)
        if record not in self.history:
            raise self._conflict(replaces)
        return record

    def _conflict(self, replaces: int | None) -> ConflictError:
        return ConflictError(f"Policy {self.number} has been published since you read {replaces}.")

    async def roll_back(self, to: int | None, changed_by: str, note: str | None) -> PublishedPolicy:
        texts = {0: None} | {each.number: each.toml for each in self.history}
        if to is None and not self.history:
            raise NotStoredError("No policy has been published, so there is none to undo.")
        if (to := list(texts)[-2] if to is None else to) not in texts:
            raise NotStoredError(f"No policy has the number {to}.")
        return await self.publish(texts[to], changed_by, note or f"Back to policy {to}.", None)

    @property
    def number(self) -> int:
        return self.history[-1].number if self.history else 0

    async def _fetch(self) -> list[ConsumerRecord]:
        records: list[ConsumerRecord] = (await self._consumer.getmany(timeout_ms=1000)).get(
            self._topic, []
        )
        return records

    async def _take(self, records: list[ConsumerRecord]) -> None:
        new = accepted(records, self.number)
        while new:
            try:
                # In a thread, since many terms take long to prepare.
                self.policy = await asyncio.to_thread(self._parsed, new[-1].toml)
            except UserError as error:
                log.error("Policy %d is passed over: %s", new.pop().number, error)
            else:
                self.history += new
                source = "from --policy" if new[-1].toml is None else "in place of --policy"
                log.info("Policy %d is in force, %s: %s", self.number, source, self.policy.version)
                return

    def _parsed(self, toml: str | None) -> Policy:
        text = self._own if toml is None else PolicyText("published", toml, "")
        policy = parse_policy(text.toml, text.name, self._model_threshold, text.source)
        for game in (None, *policy.games):
            policy.rules(game, None)
        return policy
