"""Publish each line of standard input as one player's chat.

pip install confluent-kafka
echo "good luck all" | python examples/producer.py 127.0.0.1:9092 MATCH PLAYER
"""

import json
import sys
import time
import uuid

from confluent_kafka import KafkaError, Message, Producer


def main(brokers: str, match_id: str, player_id: str, topic: str = "matchwarden.chat") -> None:
    # Idempotence keeps a match's lines in order through retries.
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    failures = []

    def delivered(error: KafkaError | None, message: Message) -> None:
        if error:
            failures.append(error)

    for line in sys.stdin:
        event = {
            # Made once for each line: sent again with the same id, it counts once.
            "message_id": str(uuid.uuid4()),
            "match_id": match_id,
            "player_id": player_id,
            "text": line.rstrip("\n"),
            "sent_at": time.time_ns() // 1_000_000,
        }
        producer.produce(topic, json.dumps(event), key=match_id, on_delivery=delivered)
        producer.poll(0)
    if undelivered := producer.flush(30) + len(failures):
        sys.exit(f"{undelivered} lines were not delivered: {failures[:1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
