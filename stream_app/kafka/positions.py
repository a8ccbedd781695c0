"""Where each input partition resumes.

Our own topics resume where the table says. The chat topic resumes at the group's offsets, so that
an operator can rewind it. Kafka expires those after a week of rest, so the table keeps them too.
"""

from collections.abc import Iterable, Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.shard import Shard


async def resume(
    consumer: AIOKafkaConsumer,
    inputs: Iterable[TopicPartition],
    shards: Mapping[int, Shard],
    kafka: KafkaSettings,
    partitions: int,
) -> None:
    for tp in inputs:
        offset = shards[tp.partition % partitions].positions.get(_name(tp, kafka))
        if offset is not None and (tp.topic != kafka.chat or await consumer.committed(tp) is None):
            consumer.seek(tp, offset)


def note_positions(
    finished: Mapping[TopicPartition, int],
    shards: Mapping[int, Shard],
    kafka: KafkaSettings,
    partitions: int,
) -> dict[TopicPartition, int]:
    """Put the chat topic's positions in the table. Returns what the group may commit."""
    offsets = {}
    for tp, offset in finished.items():
        shard = shards[tp.partition % partitions]
        if tp.topic == kafka.chat:
            shard.positions[_name(tp, kafka)] = offset
        offsets[tp] = shard.done_below(offset) if tp.topic == kafka.admitted else offset
    return offsets


def _name(tp: TopicPartition, kafka: KafkaSettings) -> str:
    """The chat topic has any size, so a shard may hold several of its partitions."""
    name: str = f"{tp.topic}[{tp.partition}]" if tp.topic == kafka.chat else tp.topic
    return name
