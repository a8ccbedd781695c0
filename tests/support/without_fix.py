"""Puts one of Faust's faults back, to show that its test can fail.

    python -m tests.support.without_fix [NAME ...]

runs each test with its fix removed from the workers, and fails if any of them passes.
"""

import asyncio
import os
import subprocess
import sys

from stream_app.kafka import outbox, shard, topics
from stream_app.kafka.faust import app, consumer, inbox, lease, pacer, partitions, table
from stream_app.ledger import players
from stream_app.worker import pipeline, service

FAULTS = {}


def breaks(test):
    def register(remove):
        FAULTS[remove.__name__] = (remove, test)

    return register


def remove_fix(name):
    FAULTS[name][0]()


@breaks("test_reading_every_topic_again_changes_no_count")
def idempotent_state():
    players.PlayerShard.look_up = lambda self, key: None
    derive = players.PlayerShard.derive
    players.PlayerShard.derive = lambda self, updates: derive(
        self, [(key, None, new) for key, _, new in updates]
    )


@breaks("test_a_retried_send_is_stored_once")
def idempotent_producer():
    outbox.PRODUCER_SETTINGS["enable_idempotence"] = False


@breaks("test_a_broken_model_ends_the_worker_and_loses_nothing")
def exit_on_error():
    app.die = lambda error: None


@breaks("test_a_commit_never_passes_an_unfinished_record")
def commit_in_order():
    inbox.Inbox.first_unfinished = lambda self, partition: None


@breaks("test_workers_join_and_leave_during_slow_recoveries")
def pause_during_recovery():
    wants = consumer.Consumer._wants
    consumer.Consumer._wants = lambda self, tp: tp.topic in self.inboxes or wants(self, tp)
    partitions.Partitions.silences = lambda self: {}


def _apply_first(self, changes):
    """Faust's order. Returns the changelog records, unsent."""
    records = outbox.Outbox()
    for partition, rows in changes.items():
        if rows:
            held = self.shards[partition]
            held.apply(rows, shard.encode(rows), held.offset or 0)
            records[self.changelog_topic_name, partition].extend(shard.encode(rows).items())
    return records


@breaks("test_offsets_wait_for_their_table_writes")
def await_delivery():
    async def write(self, changes, also=None):
        await self.app.producer.deliver(also or outbox.Outbox())
        self.add_future(self.app.producer.deliver(_apply_first(self, changes)))

    table.Table.write = write


@breaks("test_a_kill_between_the_writes_loses_no_count")
def changelog_first():
    async def write(self, changes, also=None):
        await self.app.producer.deliver(also or outbox.Outbox())
        await self.app.producer.deliver(_apply_first(self, changes))

    table.Table.write = write


@breaks("test_a_commit_waits_for_the_deferred_lines")
def flush_before_commit():
    table.Table.flush = lambda self: asyncio.sleep(0)


@breaks("test_a_rebalance_during_a_commit_repeats_no_verdict")
def last_commit():
    del consumer.Consumer.commit_and_end_transactions


@breaks("test_a_steady_load_is_fetched_a_batch_at_a_time")
def paced_fetches():
    pacer.Pacer._paced = lambda self, assignment: self._plan(assignment)


@breaks("test_a_frozen_worker_overwrites_nothing")
def fencing():
    lease.Lease.hold = lambda self: asyncio.sleep(0)


@breaks("test_a_chat_topic_of_any_name_and_size_may_grow")
def sized_changelogs():
    new_topic = topics.NewTopic
    topics.NewTopic = lambda name, partitions, *rest, **options: new_topic(
        name, 1 if "changelog" in name else partitions, *rest, **options
    )


@breaks("test_any_worker_answers_for_any_player")
def check_ownership():
    table.Table.note_owned = lambda self: setattr(self, "shards", self.copies)
    table._Store.revoke_partitions = lambda self, table, tps: None


@breaks("test_any_worker_answers_for_any_player")
def hash_raw_keys():
    service.Service.player_partition = lambda self, player_id: (
        pipeline.key_hash(f'"{player_id}"') % self._pipeline.partitions
    )


def _consume_with(**changed):
    original = consumer.AIOKafkaConsumer
    consumer.AIOKafkaConsumer = lambda **settings: original(**{**settings, **changed})


@breaks("test_aborted_transactions_are_never_judged")
def read_committed():
    _consume_with(isolation_level="read_uncommitted")


@breaks("test_another_worker_takes_over_from_a_killed_one")
def short_session():
    _consume_with(session_timeout_ms=60_000, request_timeout_ms=90_000)


@breaks("test_recovery_ends_when_the_changelog_ends_in_no_record")
def recover_by_position():
    async def by_record(self, fetched):
        for tp, records in fetched.items():
            await self._hand_over(tp, records[-1].offset, {tp.partition: records})

    consumer.Consumer._recover = by_record


@breaks("test_a_row_of_a_newer_format_ends_the_worker")
def exit_on_bad_changelog():
    def swallowed(error):
        raise error

    table.die = swallowed


@breaks("test_an_old_copy_of_a_table_is_rebuilt")
def drop_stale_copies():
    table._Store.drop_stale_copies = lambda self: None


@breaks("test_a_grown_topic_of_ours_ends_the_worker")
def check_partitions():
    app.App.check_partitions = lambda self, cluster: None


if __name__ == "__main__":
    unproved = []
    for name in sys.argv[1:] or FAULTS:
        test = FAULTS[name][1]
        command = [sys.executable, "-m", "pytest", "-q", "tests/streaming", "-k", test]
        environment = {**os.environ, "WITHOUT_FIX": name, "PATIENCE": "30"}
        status = subprocess.run(command, env=environment, capture_output=True, text=True)
        why = next((line for line in status.stdout.splitlines() if line.startswith("E ")), "")
        print(f"without {name}: {test} {'fails' if status.returncode == 1 else 'DOES NOT FAIL'}")
        print(f"    {why[:160]}", flush=True)
        if status.returncode != 1:
            unproved.append(name)
    sys.exit(bool(unproved))
