"""Print what a game backend would do with each record of the sanctions topic.

pip install confluent-kafka
python examples/enforcer.py 127.0.0.1:9092
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import closing, suppress
from typing import Any

from confluent_kafka import Consumer


class Enforcer:
    """A real backend keeps this in its database, since a ban outlasts the topic's 14 days."""

    def __init__(self) -> None:
        self._seen: set[tuple[str, str, str]] = set()
        # When each mute or ban ends, by game and player, and by its id.
        self._ends: defaultdict[tuple[str | None, str], dict[str, float]] = defaultdict(dict)

    def may_speak(self, game: str | None, player_id: str) -> bool:
        return all(end <= time.time() * 1000 for end in self._ends[game, player_id].values())

    def take(self, record: dict[str, Any]) -> str | None:
        kind, name, player_id = record["kind"], record["sanction_id"], record["player_id"]
        # After a fault a record may appear twice, and a sanction may come again after its lift.
        if self._seen & {(kind, player_id, name), ("lift", player_id, name)}:
            return None
        self._seen.add((kind, player_id, name))
        ends = self._ends[record["game"], player_id]
        if kind == "lift":
            ends.pop(name, None)
        elif record["step"] in ("mute", "ban"):
            ends[name] = record["until"] or float("inf")
        state = "may speak" if self.may_speak(record["game"], player_id) else "is silenced"
        # !r keeps players' control characters away from the terminal.
        return f"{kind} {record['step']}: {player_id!r} {state}"


def main(brokers: str, topic: str = "matchwarden.sanctions") -> None:
    # It commits nothing, so each start reads the topic again.
    settings = {"bootstrap.servers": brokers, "group.id": "game-enforcer"}
    reading = {"auto.offset.reset": "earliest", "enable.auto.commit": False}
    enforcer = Enforcer()
    with closing(Consumer(settings | reading)) as consumer, suppress(KeyboardInterrupt):
        consumer.subscribe([topic])
        while True:
            message = consumer.poll(1)
            if message is None:
                continue
            if message.error():
                print(message.error(), file=sys.stderr)
            elif deed := enforcer.take(json.loads(message.value() or b"")):
                print(deed, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
