"""Puts one of Faust's faults back, to show that its test can fail.

    python -m tests.support.without_fix [NAME ...]

runs each test with its fix removed from the workers. The test must fail, and with the symptom that
is named here, since a slow machine can fail a test too.
"""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from aiokafka import AIOKafkaProducer

from stream_app.kafka import fingerprints, outbox, placement, role, shard, state, topics
from stream_app.kafka.faust import (
    app,
    assignor,
    client,
    consumer,
    inbox,
    lease,
    pacer,
    partitions,
    producer,
    table,
)

FAULTS = {}


def breaks(test, symptom):
    def register(remove):
        FAULTS[remove.__name__] = (remove, test, symptom)

    return register


def remove_fix(name):
    FAULTS[name][0]()


@breaks("test_reading_every_topic_again_changes_no_count", "counts == self.recount()")
def idempotent_state():
    fingerprints.Fingerprints.__contains__ = lambda self, fingerprint: False


@breaks("test_a_retried_send_is_stored_once", "'second', 'second'")
def idempotent_producer():
    outbox.PRODUCER_SETTINGS["enable_idempotence"] = False


@breaks("test_a_broken_model_ends_the_worker_and_loses_nothing", "waiting for the worker to exit")
def exit_on_error():
    app.die = lambda error: None


@breaks("test_a_commit_never_passes_an_unfinished_record", "where committed =")
def commit_in_order():
    inbox.Inbox.first_unfinished = lambda self, partition: None


@breaks("test_workers_join_and_leave_during_slow_recoveries", "Extra items in the right set")
def pause_during_recovery():
    wants = consumer.Consumer._wants
    consumer.Consumer._wants = lambda self, tp: tp.topic in self.inboxes or wants(self, tp)
    partitions.Partitions.silences = lambda self: {}


@breaks("test_offsets_wait_for_their_table_writes", "where committed =")
def await_delivery():
    flush = state.State.flush

    async def in_the_background(self):
        self.flushing = asyncio.create_task(flush(self))
        return True

    state.State.flush = in_the_background


@breaks("test_a_kill_between_the_writes_loses_no_count", "counts == self.recount()")
def changelog_first():
    begin_write = shard.Shard.begin_write

    def apply_first(self):
        if entries := begin_write(self):
            self.apply(entries, max(self.offset, 0))
            self.disk._db.flush()
        return entries

    shard.Shard.begin_write = apply_first
    shard.Shard.is_sound = lambda self: True
    shard.Shard.distrust = lambda self: setattr(self, "head", self.stored(b"head", shard.HeadRow))


@breaks("test_lost_offsets_repeat_no_verdict", "assert 200 == 100")
def resume_from_table():
    start_streams = consumer.Consumer.start_streams

    def from_committed(self):
        for owned in self._state.shards.values():
            owned.positions.clear()
        return start_streams(self)

    consumer.Consumer.start_streams = from_committed


@breaks(
    "test_a_rebalance_during_a_commit_repeats_no_verdict",
    'len(deployment.read("verdicts")) == len(events)',
)
def last_commit():
    del consumer.Consumer.commit_and_end_transactions


@breaks("test_a_steady_load_is_fetched_a_batch_at_a_time", "== [1, 3]")
def paced_fetches():
    pacer.Pacer._paced = lambda self, assignment: self._plan(assignment)


@breaks("test_a_frozen_worker_overwrites_nothing", "rows() == written")
def fencing():
    def unfenced(transactional_id, **settings):
        return AIOKafkaProducer(transactional_id=f"{transactional_id}-{os.getpid()}", **settings)

    state.AIOKafkaProducer = unfenced


@breaks("test_a_transaction_that_kafka_left_open_is_never_committed", "seen/stray")
def abort_hanging():
    state.abort_hanging = lambda kafka, writers: asyncio.sleep(0)


@breaks("test_a_worker_that_is_cut_off_stops_answering", "waiting for a refusal")
def answer_under_lease():
    lease.Lease.held = True


@breaks("test_a_partition_moves_only_to_a_copy_that_has_caught_up", "== [{0, 1}, {0, 1}]")
def warm_up():
    def cold(claims, partitions, standbys):
        for claim in claims.values():
            claim.generation, claim.warm = 0, set(range(partitions))
        return placement.place(claims, partitions, standbys)

    assignor.place = cold


@breaks("test_a_chat_topic_of_any_name_and_size_may_grow", "equal numbers of partitions")
def sized_changelogs():
    new_topic = topics.NewTopic
    topics.NewTopic = lambda name, partitions, *rest, **options: new_topic(
        name, 1 if "changelog" in name else partitions, *rest, **options
    )


@breaks("test_any_worker_answers_for_any_player", ">= counts.items()")
def check_ownership():
    role.Role.owners = lambda self: [None] * self.partitions
    role.Role.shard = lambda self, partition: next(iter(self.state.copies.values()))


@breaks("test_any_worker_answers_for_any_player", ">= counts.items()")
def hash_raw_keys():
    role.Role.player_partition = lambda self, player_id: (
        topics.key_hash(f'"{player_id}"' if self.name == "ledger" else player_id) % self.partitions
    )


def _consume_with(**changed):
    original = consumer.AIOKafkaConsumer
    consumer.AIOKafkaConsumer = lambda **settings: original(**{**settings, **changed})


@breaks("test_aborted_transactions_are_never_judged", "Extra items in the left set")
def read_committed():
    _consume_with(isolation_level="read_uncommitted")


@breaks("test_another_worker_takes_over_from_a_killed_one", "settle(seconds=45)")
def short_session():
    _consume_with(session_timeout_ms=60_000, request_timeout_ms=90_000)


@breaks("test_a_kill_between_the_writes_loses_no_count", "return self.start_worker()")
def recover_by_position():
    async def by_record(self, fetched):
        for tp, records in fetched.items():
            await self._hand_over(tp, records[-1].offset, {tp.partition: records})

    consumer.Consumer._recover = by_record


@breaks("test_a_row_of_a_newer_format_ends_the_worker", "waiting for the worker to exit")
def exit_on_bad_changelog():
    def swallowed(error):
        raise error

    table.die = swallowed


@breaks("test_a_copy_that_missed_a_deletion_is_rebuilt", "{'gone':")
def check_copies():
    shard.Shard.is_sound = lambda self: True


@breaks("test_a_grown_topic_of_ours_ends_the_worker", "waiting for the worker to exit")
def check_partitions():
    app.App.check_partitions = lambda self, cluster: None


@breaks("test_expired_offsets_neither_skip_chat_nor_judge_it_again", "Extra items in the left set")
def keep_chat_positions():
    consumer.note_positions = lambda finished, *rest: finished


@breaks("test_chat_that_retention_deleted_unread_is_reported", "assert 0.0 == 5")
def report_resets():
    partitions.Partitions.report_resets = lambda self, report: None


@breaks(
    "test_a_wiped_broker_gets_no_topic_by_accident_and_the_old_tables_go", "assert 'is gone' in"
)
def create_no_topic():
    request = client.MetadataRequest
    client.MetadataRequest = lambda topics, **options: request(topics)


@breaks(
    "test_three_brokers_get_three_copies_and_survive_a_lost_or_frozen_one", "waiting for a verdict"
)
def short_timeouts():
    client._SECONDS, client._LONGER = 40, {}


@breaks("test_a_partition_takes_requests_again_after_long_without_a_leader", "assert 0 == 503")
def wait_for_a_leader():
    del producer.Producer._new_producer


@breaks(
    "test_a_refused_write_of_a_request_ends_the_worker_with_its_cause",
    "waiting for the worker to exit",
)
def exit_on_refusal():
    producer._or_die = lambda write: write


@breaks(
    "test_avro_protobuf_and_json_are_read_and_wait_for_a_registry_that_is_down",
    "longer than a stuck worker lives",
)
def put_back():
    inbox.Inbox.put_back = lambda self, seconds: None


@breaks("test_kafka_compacts_an_erased_player_away_on_an_idle_deployment", "waiting for compaction")
def stir_idle_tables():
    shard.Shard.touch = lambda self: None


def is_proved(name):
    _, test, symptom = FAULTS[name]
    command = [sys.executable, "-m", "pytest", "-qx", "--tb=short", "tests/worker", "-k", test]
    environment = {**os.environ, "WITHOUT_FIX": name, "PATIENCE": "45"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    failure = done.stdout.partition("Captured")[0]
    proved = done.returncode == 1 and symptom in failure
    print(f"without {name}: {test} {'fails as it should' if proved else 'PROVES NOTHING'}")
    if not proved:
        print(failure[-1500:], flush=True)
    return proved


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as pool:
        sys.exit(not all(list(pool.map(is_proved, sys.argv[1:] or FAULTS))))
