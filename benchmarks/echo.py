"""The floor of latency: a bare aiokafka loop that copies one topic to another.

python -m benchmarks.echo BROKERS SOURCE TARGET
"""

import sys

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def echo(brokers: str, source: str, target: str) -> None:
    consumer = AIOKafkaConsumer(source, bootstrap_servers=brokers, auto_offset_reset="earliest")
    async with consumer, AIOKafkaProducer(bootstrap_servers=brokers, acks="all") as producer:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                for record in records:
                    await producer.send(target, record.value, record.key)


if __name__ == "__main__":
    uvloop.run(echo(*sys.argv[1:]))
