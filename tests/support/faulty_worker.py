"""The real command, with faults that strike while a file of their name is in FOLDER.

    python -m tests.support.faulty_worker FOLDER worker ...

A fault that strikes leaves NAME.struck there. With no such files it is the product as shipped.
"""

import asyncio
import os
import sys
import time
from pathlib import Path

from aiokafka import AIOKafkaClient, AIOKafkaConsumer
from aiokafka.errors import RequestTimedOutError
from aiokafka.protocol.produce import ProduceRequest

from stream_app.cli.main import main
from stream_app.kafka.faust.consumer import Consumer
from stream_app.kafka.faust.pacer import Pacer
from stream_app.kafka.outbox import Outbox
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
    while strikes("model-hangs"):
        time.sleep(0.05)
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


@around(Outbox, "deliver")
async def deliver(original, outbox, producer):
    while strikes("loop-is-blocked"):
        time.sleep(0.05)
    for table, fault in (("players", "counts-are-slow"), ("contexts", "lines-are-slow")):
        if any(
            topic.endswith(f"{table}-changelog") and rows[0][0] != b"layout/"
            for (topic, _), rows in outbox.items()
        ):
            while strikes(fault):
                await asyncio.sleep(0.05)
    return await original(outbox, producer)


@around(AIOKafkaConsumer, "commit")
async def commit(original, consumer, offsets):
    while strikes("commit-is-slow"):
        await asyncio.sleep(0.05)
    return await original(consumer, offsets)


@around(Pacer, "fetched")
def fetched(original, pacer):
    original(pacer)
    if strikes("fetches-wait-long"):
        pacer._held_until += 3600


@around(AIOKafkaClient, "send")
async def send(original, client, node, request, **options):
    response = await original(client, node, request, **options)
    if isinstance(request, ProduceRequest) and strikes("response-is-lost"):
        (folder / "response-is-lost").unlink()
        raise RequestTimedOutError
    return response


@around(Consumer, "highwaters")
async def highwaters(original, consumer, *partitions):
    if strikes("recovery-is-slow"):
        await asyncio.sleep(1.5)
    return await original(consumer, *partitions)


if __name__ == "__main__":
    if fix := os.environ.get("WITHOUT_FIX"):
        remove_fix(fix)
    main(sys.argv[2:], "matchwarden")
