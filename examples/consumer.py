"""Print what a game backend would do with each record of the verdict topic.

pip install confluent-kafka
python examples/consumer.py 127.0.0.1:9092
"""

import json
import sys
from collections import OrderedDict
from contextlib import closing, suppress
from typing import Any

from confluent_kafka import Consumer

REMEMBERED = 100_000


def act(record: dict[str, Any], seen: OrderedDict[tuple[Any, ...], None]) -> str | None:
    # !r keeps players' control characters away from the terminal.
    player = repr(record["player_id"])
    if record["kind"] == "erasure":
        return f"forget {player}"
    if record["kind"] == "correction":
        return f"{'count' if record['toxic'] else 'pardon'} {record['message_id']!r} of {player}"
    if record["kind"] != "verdict":
        return None
    # After a fault a verdict may appear twice. The first one stands, unless the text was edited.
    message = tuple(map(record.get, ("game", "match_id", "player_id", "message_id", "revision")))
    if message in seen:
        return None
    seen[message] = None
    if len(seen) > REMEMBERED:
        seen.popitem(last=False)
    if record["action"] == "block" or record.get("erased"):
        return f"withhold a line of {player}"
    return f"deliver {record['masked_text']!r} from {player}"


def main(brokers: str, topic: str = "matchwarden.verdicts") -> None:
    settings = {"bootstrap.servers": brokers, "group.id": "game-backend"}
    # An offset is stored only once its record has been acted on.
    reading = {"auto.offset.reset": "earliest", "enable.auto.offset.store": False}
    seen: OrderedDict[tuple[Any, ...], None] = OrderedDict()
    with closing(Consumer(settings | reading)) as consumer, suppress(KeyboardInterrupt):
        consumer.subscribe([topic])
        while True:
            message = consumer.poll(1)
            if message is None:
                continue
            if message.error():
                print(message.error(), file=sys.stderr)
                continue
            if deed := act(json.loads(message.value() or b""), seen):
                print(deed, flush=True)
            consumer.store_offsets(message)


if __name__ == "__main__":
    main(*sys.argv[1:])
