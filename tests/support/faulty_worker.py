"""The real command, with faults that strike while a file of their name is in FOLDER.

    python -m tests.support.faulty_worker FOLDER worker ...

A fault that strikes leaves NAME.struck there. With no such files it is the product as shipped.
"""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.cluster import ClusterMetadata
from aiokafka.errors import RequestTimedOutError
from aiokafka.producer.message_accumulator import MessageBatch
from aiokafka.protocol.produce import ProduceRequest

from stream_app.cli.main import main
from stream_app.contract.propensity import HOUR_MS, WEEK_HOURS
from stream_app.judging import judge as judge_agent
from stream_app.kafka import housekeeping
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.pacer import Pacer
from stream_app.kafka.outbox import Outbox
from stream_app.kafka.shard import Shard
from stream_app.kafka.state import State
from stream_app.ledger.players import PlayerShard
from stream_app.moderation.moderator import Moderator
from tests.support.cluster import POISON
from tests.support.without_fix import remove_fix

folder = Path(sys.argv[1])


def strikes(fault):
    if not (folder / fault).exists():
        return False
    (folder / f"{fault}.struck").touch()
    return True


def around(owner, name):
    """Replaces a method with the decorated one, which gets the original first."""
    original = getattr(owner, name)
    return lambda new: setattr(owner, name, lambda *a, **k: new(original, *a, **k))


@around(Moderator, "judge")
def judge(original, moderator, utterances, judged_at):
    if strikes("model-fails"):
        raise RuntimeError("injected failure")
    if strikes("model-fails-once"):
        (folder / "model-fails-once").unlink()
        raise RuntimeError("injected failure")
    if (folder / "poison").exists():
        for event, context in utterances:
            if event.text == POISON or any(line.text == POISON for line in context):
                raise RuntimeError("injected failure")
    return original(moderator, utterances, judged_at)


@around(judge_agent, "judge_in_slices")
async def judge_in_slices(original, *arguments):
    while strikes("model-hangs"):
        await asyncio.sleep(0.05)
    return await original(*arguments)


@around(judge_agent.JudgeAgent, "_judge_long")
async def judge_long(original, agent, shard):
    while strikes("long-lines-hang"):
        await asyncio.sleep(0.05)
    await original(agent, shard)


@around(PlayerShard, "purge_steps")
def purge_steps(original, shard, purges):
    while strikes("ledger-purge-never-ends"):
        time.sleep(0.2)
        yield False
    yield from original(shard, purges)


def clock_error_ns():
    """The fault's file holds the minutes by which the clock is ahead."""
    return int((folder / "clock").read_text()) * 60 * 10**9 if (folder / "clock").exists() else 0


if (folder / "clock").exists():
    around(time, "time_ns")(lambda original: original() + clock_error_ns())
    time.time = lambda: time.time_ns() / 10**9
if (folder / "hours-are-short").exists():
    housekeeping.STIR_SECONDS = 0.5


@around(ClusterMetadata, "leader_for_partition")
def leader_for_partition(original, cluster, tp):
    return -1 if "admitted" in tp.topic and strikes("no-leader") else original(cluster, tp)


@around(MessageBatch, "expired")
def expired(original, batch):
    batch._ctime -= 75 * strikes("no-leader")
    return original(batch)


@around(Consumer, "force_commit")
async def force_commit(original, consumer, *arguments, **options):
    """Counts the rounds, so that a test can wait for a commit that should change nothing."""
    with (folder / f"{consumer.app.conf.id}.commits").open("a") as rounds:
        rounds.write(".")
    return await original(consumer, *arguments, **options)


@around(Outbox, "deliver")
async def deliver(original, outbox, producer):
    while strikes("loop-is-blocked"):
        time.sleep(0.05)
    # A write of the head alone, as a start makes, is not the one that a test waits for.
    producer.has_rows = any(key != b"head" for records in outbox.values() for key, _ in records)
    slow = {"ledger-changelog": "counts", "judging-changelog": "lines", "sanctions": "sanctions"}
    for ending, fault in ((ending, f"{name}-are-slow") for ending, name in slow.items()):
        if producer.has_rows and any(topic.endswith(ending) for topic, _ in outbox):
            while strikes(fault):
                await asyncio.sleep(0.05)
    return await original(outbox, producer)


@around(AIOKafkaConsumer, "commit")
async def commit(original, consumer, offsets):
    while strikes("commit-is-slow"):
        await asyncio.sleep(0.05)
    return await original(consumer, offsets)


@around(Consumer, "_wants")
def wants(original, consumer, tp):
    is_standby = tp.partition in consumer.app.assignor.share.standby
    hangs = tp.topic == consumer.app.changelog and is_standby and strikes("standbys-hang")
    return not hangs and original(consumer, tp)


@around(Pacer, "fetched")
def fetched(original, pacer):
    original(pacer)
    if strikes("fetches-wait-long"):
        pacer._held_until += 3600


@around(AIOKafkaClient, "send")
async def send(original, client, node, request, **options):
    while strikes("network-is-cut"):
        await asyncio.sleep(0.05)
    response = await original(client, node, request, **options)
    if isinstance(request, ProduceRequest) and strikes("response-is-lost"):
        (folder / "response-is-lost").unlink()
        raise RequestTimedOutError
    return response


@around(AIOKafkaProducer, "commit_transaction")
async def commit_transaction(original, producer):
    counts = "ledger" in producer._txn_manager.transactional_id and producer.has_rows
    while counts and strikes("counts-stay-open"):
        await asyncio.sleep(0.05)
    await original(producer)
    if counts and strikes("killed-after-commit"):
        os._exit(9)


@around(Shard, "expiry_steps")
def expiry_steps(original, shard, now, **how):
    return original(shard, now + strikes("six-weeks-pass") * 6 * WEEK_HOURS * HOUR_MS, **how)


@around(State, "flush")
async def flush(original, state):
    """Kills a migration after as many transactions as the fault's file says."""
    written = await original(state)
    countdown = folder / f"kill-{state._role}-migration"
    if countdown.exists() and any(shard.migrating for shard in state.shards.values()):
        if (left := int(countdown.read_text())) == 0:
            countdown.unlink()
            os.killpg(0, signal.SIGKILL)
        countdown.write_text(str(left - 1))
    return written


@around(Consumer, "highwaters")
async def highwaters(original, consumer, *partitions):
    if strikes("recovery-is-slow"):
        await asyncio.sleep(1.5)
    while "ledger" in consumer.app.changelog and strikes("ledger-recovery-hangs"):
        await asyncio.sleep(0.05)
    return await original(consumer, *partitions)


if __name__ == "__main__":
    if fix := os.environ.get("WITHOUT_FIX"):
        remove_fix(fix)
    main(sys.argv[2:], "matchwarden")
