import asyncio

from aiokafka import AIOKafkaProducer

from stream_app.judging.contexts import SEEN, SeenRow
from stream_app.kafka.rows import encode
from stream_app.kafka.settings import KafkaSettings
from stream_app.local.broker import Broker
from tests.support.cluster import Deployment, conversation

STRAY = SEEN + b"stray"


async def leave_open(brokers, prefix):
    """Write in a transaction that the coordinator does not know, as after a lost marker."""
    kafka = KafkaSettings(brokers=brokers, prefix=prefix)
    name = kafka.transactional_id("judging", 0)
    async with AIOKafkaProducer(bootstrap_servers=brokers, transactional_id=name) as writer:
        writer._txn_manager.maybe_add_partition_to_txn = lambda partition: None
        await writer.begin_transaction()
        row = encode(SeenRow(None, b"12345678"))
        await writer.send_and_wait(kafka.changelog("judging"), row, STRAY, partition=0)


def test_a_transaction_that_kafka_left_open_is_never_committed(tmp_path):
    unchecked = {"transaction.partition.verification.enable": "false"}
    with (
        Broker(tmp_path / "broker", overrides=unchecked) as broker,
        Deployment(broker.address, tmp_path, partitions=1) as deployment,
    ):
        worker, events = deployment.start_worker(), conversation(40)
        deployment.publish(events[:20])
        deployment.settle()
        assert worker.stop() == 0
        asyncio.run(leave_open(broker.address, deployment.prefix))

        worker.start()
        deployment.publish(events[20:])
        deployment.settle()
        assert (0, STRAY) not in deployment.rows("judging")
        deployment.assert_exact(events, deployment.rebuilt())
