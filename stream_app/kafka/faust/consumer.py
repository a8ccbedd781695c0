"""Faust's consumer interface over aiokafka, on the main loop and in batches.

Faults of Faust's own driver:
- It resumes partitions before it seeks, then clears its queues, so a rebalance loses input.
  Here no input is fetched until recovery has ended.
- It reads aborted transactions.
- Recovery waits for ever for a changelog's last offset if compaction has removed that record.
- It skips its last commit of a partition if an earlier one is still under way.
- It resumes at the committed offsets, which the table may be ahead of and Kafka may have expired.
- Its thread costs each fetch two hand-overs of the interpreter lock.
"""

import asyncio
from collections.abc import Iterable, Mapping
from time import monotonic
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError
from faust.transport import consumer as base
from faust.types import TP, ConsumerMessage
from mode.utils.futures import notify

from stream_app.contract.errors import UserError
from stream_app.kafka.faust.fatal import die
from stream_app.kafka.faust.inbox import Batch, Inbox
from stream_app.kafka.faust.lease import HEARTBEAT_SECONDS, SESSION_SECONDS, Lease
from stream_app.kafka.faust.pacer import Pacer
from stream_app.kafka.faust.partitions import Partitions
from stream_app.kafka.outbox import Delivery
from stream_app.kafka.placement import Claim
from stream_app.kafka.positions import note_positions, resume
from stream_app.kafka.state import State

_REBALANCE_SECONDS = 30
_STANDBY_REST_SECONDS = 0.5
# A standby that falls further behind than this is no longer fit to take over.
_WARM_RECORDS = 50_000


class BatchMessage(ConsumerMessage):
    """A batch as one Faust message. Recovery reads `offset` as the last one covered."""

    __slots__ = ("batch",)

    def __init__(self, tp: TopicPartition, offset: int, batch: Batch, generation: int) -> None:
        super().__init__(tp.topic, tp.partition, offset, 0.0, 0, [], None, b"", None)
        self.generation_id = generation
        self.batch = batch


class _Listener(ConsumerRebalanceListener):
    """aiokafka only logs what a listener raises."""

    def __init__(self, consumer: "Consumer") -> None:
        self._consumer = consumer

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        try:
            # Any longer, and the group would go on without us.
            await asyncio.wait_for(self._consumer.give_up(revoked), _REBALANCE_SECONDS - 5)
        except TimeoutError:
            die(UserError("it could not finish its work in time for a rebalance"))
        except Exception as error:
            die(error)

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        try:
            await self._consumer.take_over(assigned)
        except Exception as error:
            die(error)


class Consumer(base.Consumer):
    app: Any

    def __post_init__(self) -> None:
        self.inboxes: Mapping[str, Inbox] = self.app.inboxes
        self._state: State[Any] = self.app.state_of_role
        self._state.rejoin = self.rejoin
        # Assigned, recovered, and handing batches to the agents.
        self.flowing = False
        # Whether it has ever held its whole share, with every copy caught up.
        self.settled = False
        self.lease = Lease()
        self._pacer = Pacer(list(self.inboxes.values()))
        # When a rebalance last began or recovered something.
        self._stepped_at = monotonic()
        self.partitions = Partitions({}, self.inboxes)
        # The changelogs that are being read, each with the next offset to hand over.
        self._recovering: dict[TopicPartition, int] = {}
        self._standbys_rest_until = 0.0
        # The standbys that have not caught up since the last rebalance.
        self._unchecked: set[int] = set()
        self._generation = 0
        # Until then, this assignment's positions are not fit to commit.
        self._resumed = False
        self._rebalancing = True
        # The last batch of each changelog partition, until the table has applied it.
        self.unapplied: dict[int, BatchMessage] = {}
        # The next rebalance cancels both.
        self._fencing: asyncio.Future[None] = asyncio.Future()
        self._owning: asyncio.Future[None] = asyncio.Future()
        self._committed: dict[TopicPartition, int] = {}
        self._work = asyncio.Event()

    async def on_start(self) -> None:
        self._kafka = AIOKafkaConsumer(
            **self.app.kafka.connection(),
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=int(HEARTBEAT_SECONDS * 1000),
            rebalance_timeout_ms=_REBALANCE_SECONDS * 1000,
            # How soon new partitions of the chat topic are noticed.
            metadata_max_age_ms=5000,
            # A resumed partition joins the next fetch, so this also bounds its wait.
            fetch_max_wait_ms=100,
            # With less, a recovery would spend its time on round trips.
            max_partition_fetch_bytes=512 * 1024,
            fetch_max_bytes=4 * 2**20,
        )
        await self._kafka.start()
        self.lease.follow(self._kafka._coordinator)
        self._pacer.follow(self._kafka._fetcher)
        self.add_future(self._fetch())
        self.add_future(self._dispatch())

    async def on_stop(self) -> None:
        self._fencing.cancel()
        self._owning.cancel()
        await super().on_stop()
        await self._kafka.stop()

    # Rebalancing

    def claim(self) -> Claim:
        warm, owned = self._state.warm, self.app.assignor.share.owned
        return Claim(self.app.url, self._generation, owned & warm, warm, self._state.on_disk())

    def rejoin(self) -> None:
        self.note_progress()
        self.stop_flow()
        self._kafka._coordinator.request_rejoin()

    async def give_up(self, revoked: Iterable[TopicPartition]) -> None:
        self.app.on_rebalance_start()
        self.note_progress()
        # Makes a recovery that is still under way see that it is outdated.
        self.app.consumer_generation_id += 1
        self._rebalancing = True
        self._fencing.cancel()
        self._owning.cancel()
        self.stop_flow()
        await self.on_partitions_revoked(base.ensure_TPset(revoked))

    async def take_over(self, assigned: Iterable[TopicPartition]) -> None:
        assignment = self._kafka._subscription.subscription.assignment
        share = self.app.assignor.share
        states = {tp: assignment.state_value(tp) for tp in assigned}
        self.partitions = Partitions(states, self.inboxes)
        self.partitions.report_resets(self.app.skipped)
        self._committed, self._resumed = {}, False
        for inbox in self.inboxes.values():
            inbox.clear()
        self.stop_flow()
        self.app.check_partitions(self._kafka._client.cluster)
        self._state.assign(share.owned | share.standby)
        self._unchecked, self.unapplied = set(share.standby), {}
        self._generation, self.lease.renewed_at = self._kafka._coordinator.generation, monotonic()
        self._rebalancing = False
        # Not awaited here, since aiokafka sends no heartbeat until this returns.
        self._fencing = self.add_future(self._state.fence(share.owned))
        await self.on_partitions_assigned(self.assignment(), self.app.consumer_generation_id)

    def recovered(self) -> None:
        if not self._rebalancing and self._state.take_over():
            self._owning = self.add_future(self.app.prepare())

    async def start_streams(self) -> None:
        inputs = [tp for tp in self.partitions if tp.topic in self.inboxes]
        await resume(self._kafka, inputs, self._state.shards, self.app.kafka, self.app.partitions)
        self.flowing = self._resumed = True
        self._steer()
        self._check_standbys()

    def _check_standbys(self) -> None:
        state, share = self._state, self.app.assignor.share
        for partition in share.standby:
            unread = self.partitions.unread(TopicPartition(self.app.changelog, partition))
            if unread is not None and unread > _WARM_RECORDS:
                state.warm.discard(partition)
                self._unchecked.add(partition)
            caught_up = unread == 0 and partition not in self.unapplied
            if caught_up and partition in self._unchecked and state.check(partition):
                self._unchecked.discard(partition)
        if share.awaited and not share.awaited & self._unchecked:
            for partition in share.awaited:
                state.copies[partition].warm_up()
            self.rejoin()
        self.settled |= not (share.awaited or self._unchecked)

    def note_progress(self) -> None:
        self._stepped_at = monotonic()

    def stop_flow(self) -> None:
        super().stop_flow()
        self.flowing = False
        self._recovering = {}
        self._steer()

    def resume_flow(self) -> None:
        super().resume_flow()
        self._steer()

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        """Recovery seeks, clears its queue, then resumes: fetch nothing in between."""
        self.stop_flow()
        # An outdated recovery can ask before it knows the offsets. The next one asks again.
        self._recovering = {TopicPartition(*tp): n for tp, n in partitions.items() if n is not None}
        for tp, offset in self._recovering.items():
            self._kafka.seek(tp, offset)

    async def perform_seek(self) -> None:
        """Input has been paused since it was assigned, and `start_streams` seeks."""

    def _steer(self) -> None:
        self.partitions.fetch_only(self._wants)

    def _wants(self, tp: TopicPartition) -> bool:
        inbox = self.inboxes.get(tp.topic)
        if inbox is not None:
            return self.flowing and inbox.wants(tp.partition, behind=self.partitions.is_behind(tp))
        if tp not in self._recovering:
            return False
        if tp.partition in self.app.assignor.share.standby:
            # Not before the streams start, since Faust clears its queue just ahead of that.
            return self.flowing and monotonic() > self._standbys_rest_until
        return self.flow_active and not self.flowing

    # Records in, batches out

    def shortcut(self, delivered: Iterable[Delivery]) -> None:
        """Spares a lone worker the fetch of what it has just written. Several gain nothing."""
        if self.flowing and len(self._state.shards) == self.app.partitions:
            self.partitions.take_own(delivered)
            self._work.set()

    async def _fetch(self) -> None:
        while not self.should_stop:
            fetched = await self._kafka.getmany(timeout_ms=100)
            if self.flowing:
                self._pacer.fetched()
                for tp, records in fetched.items():
                    if tp.topic in self.inboxes:
                        self.inboxes[tp.topic].put(tp.partition, records)
                self._work.set()
                if any(map(self._has_moved, self._recovering)):
                    await self._follow_standbys(fetched)
                if self.flowing:
                    self._check_standbys()
                self._steer()
            elif self.flow_active:
                await self._recover(fetched)

    async def _follow_standbys(self, fetched: Mapping[TopicPartition, Any]) -> None:
        """In few, large steps, which leave the verdicts at least half of the loop's time."""
        began = monotonic()
        await self._recover(fetched)
        behind = any(map(self.partitions.is_behind, self._recovering))
        rest = monotonic() - began if behind else _STANDBY_REST_SECONDS
        self._standbys_rest_until = monotonic() + rest

    def _has_moved(self, tp: TopicPartition) -> bool:
        """A transaction's marker, or a compacted record, moves it and brings no record."""
        return (self.partitions.position(tp) or 0) > self._recovering[tp]

    async def _recover(self, fetched: Mapping[TopicPartition, Any]) -> None:
        moved = {
            tp: self.partitions.position(tp) or 0 for tp in self._recovering if self._has_moved(tp)
        }
        self._recovering.update(moved)
        for tp, position in moved.items():
            if self.flow_active:
                self.note_progress()
                await self._hand_over(tp, position - 1, {tp.partition: fetched.get(tp, [])})
        while self.flow_active and self.app.tables.changelog_queue.qsize():
            await asyncio.sleep(0)

    async def _dispatch(self) -> None:
        while not self.should_stop:
            await self._work.wait()
            self._work.clear()
            for topic, inbox in self.inboxes.items():
                if not (self.flowing and inbox):
                    continue
                if batch := inbox.take(self.partitions.behind(topic)):
                    partition = next(iter(batch))
                    offset = batch[partition][-1].offset
                    await self._hand_over(TopicPartition(topic, partition), offset, batch)
                    self._steer()

    async def _hand_over(self, tp: TopicPartition, offset: int, batch: Batch) -> None:
        message = BatchMessage(tp, offset, batch, self.app.consumer_generation_id)
        if tp.topic == self.app.changelog:
            self.unapplied[tp.partition] = message
        await self.callback(message)

    async def _drain_messages(self, fetcher: Any) -> None:
        """Faust would start fetching only after a first recovery, and miss a failed join."""

    def ack(self, message: Any) -> bool:
        message.acked = True
        self._unacked_messages.discard(message)
        self.inboxes[message.topic].out = None
        self._work.set()
        self._pacer.acknowledged()
        notify(self._waiting_for_ack)
        return True

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        if not (self._state.shards and self._resumed):
            return False
        assigned, app = self._kafka.assignment(), self.app
        done = note_positions(
            self.partitions.finished(), self._state.shards, app.kafka, app.partitions
        )
        offsets = {
            tp: offset
            for tp, offset in done.items()
            if tp in assigned and offset != self._committed.get(tp)
        }
        # After the offsets are read, so that every row which they cover is in its changelog.
        if not await self._state.flush():
            return False
        try:
            if offsets:
                await self._kafka.commit(offsets)
        except CommitFailedError:
            # The group is rebalancing. The next owner repeats the work, which changes nothing.
            return False
        self._committed.update(offsets)
        return True

    async def commit_and_end_transactions(self) -> None:
        await self.maybe_wait_for_commit_to_finish()
        await self.commit()

    def stall(self) -> tuple[float, str]:
        """The longest that anything has been waited for, in seconds, and what it is."""
        now = monotonic()
        waits = [(now - self.lease.renewed_at, "no heartbeat has reached Kafka")]
        if not self.flowing:
            waits.append((now - self._stepped_at, "the rebalance has made no progress"))
        if since := self._state.writing_since:
            waits.append((now - since, "a transaction has not been finished"))
        for topic, inbox in self.inboxes.items():
            if inbox.out is not None:
                waits.append((now - inbox.out_since, f"a batch of {topic} has not been finished"))
        for (topic, partition), seconds in self.partitions.silences().items():
            waits.append((seconds, f"{topic}[{partition}] has not answered a fetch"))
        return max(waits)

    # The rest of Faust's interface

    async def subscribe(self, topics: Iterable[str]) -> None:
        self._kafka.subscribe(list(topics), listener=_Listener(self))

    def assignment(self) -> set[TP]:
        return base.ensure_TPset(self.partitions)

    async def earliest_offsets(self, *partitions: TP) -> Any:
        return await self._kafka.beginning_offsets([TopicPartition(*tp) for tp in partitions])

    async def highwaters(self, *partitions: TP) -> Any:
        # Only behind the fence is the changelog's end final.
        await asyncio.wait([self._fencing])
        return await self._kafka.end_offsets([TopicPartition(*tp) for tp in partitions])

    def _unused(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError("Only Faust's per-record paths call this.")

    _commit = _getmany = _new_topicpartition = _seek = _to_message = create_topic = _unused
    highwater = key_partition = position = seek_to_committed = topic_partitions = _unused
