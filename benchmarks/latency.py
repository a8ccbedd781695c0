"""Open-loop load. Each latency runs from when its message was due, so a stall hides nothing."""

import asyncio
import threading
from time import perf_counter, sleep

import aiohttp
import confluent_kafka as ck
import numpy as np
import orjson

from benchmarks.chat import Fields
from stream_app.clock import now_ms
from tests.support.cluster import Deployment

_WARM_UP_SECONDS = 1
_PATIENCE_SECONDS = 120


def percentiles(seconds: list[float], rate: int) -> dict[str, float]:
    measured = np.array(seconds[_WARM_UP_SECONDS * rate :]) * 1000
    return {f"p{p:g}": float(np.percentile(measured, p)) for p in (50, 99, 99.9)}


def through_kafka(deployment: Deployment, events: list[Fields], rate: int) -> dict[str, float]:
    """Milliseconds from the chat topic to the verdict topic, through librdkafka at both ends."""
    topic = deployment.topic("verdicts")
    settings = {"group.id": "latency", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
    consumer = ck.Consumer({**deployment.client, **settings})
    consumer.assign([ck.TopicPartition(topic, *end) for end in deployment.ends(topic).items()])
    producer = deployment.producer(**{"linger.ms": 0, "socket.nagle.disable": True})
    producer.list_topics(deployment.chat)
    start = perf_counter() + 0.5
    arrived: dict[str, float] = {}

    def listen() -> None:
        deadline = start + len(events) / rate + _PATIENCE_SECONDS
        while len(arrived) < len(events) and perf_counter() < deadline:
            message = consumer.poll(0.1)
            if message is not None and not message.error():
                arrived.setdefault(orjson.loads(message.value())["message_id"], perf_counter())

    listener = threading.Thread(target=listen)
    listener.start()
    for number, event in enumerate(events):
        if (early := start + number / rate - perf_counter()) > 0:
            sleep(early)
        value = orjson.dumps({**event, "sent_at": now_ms()})
        producer.produce(deployment.chat, value, event["match_id"])
        producer.poll(0)
    listener.join()
    producer.flush()
    consumer.close()
    waits = [arrived[event["message_id"]] - start - n / rate for n, event in enumerate(events)]
    return percentiles(waits, rate)


async def through_http(url: str, events: list[Fields], rate: int) -> dict[str, float]:
    """Milliseconds to the answer of POST /v1/moderate, and how many were refused."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        start = perf_counter()

        async def post(event: Fields, due: float) -> tuple[float, bool]:
            body = {**event, "sent_at": now_ms()}
            async with session.post(f"{url}/v1/moderate", json=body) as response:
                await response.read()
                return perf_counter() - due, response.status != 200

        posts = []
        for number, event in enumerate(events):
            due = start + number / rate
            await asyncio.sleep(due - perf_counter())
            posts.append(asyncio.create_task(post(event, due)))
        waits, refused = zip(*await asyncio.gather(*posts), strict=True)
    return {**percentiles(list(waits), rate), "refused": sum(refused)}
