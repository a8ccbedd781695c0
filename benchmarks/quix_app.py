"""The peer: Quix Streams keeps a worker's two tables, with no model and no check for repeats.

python benchmarks/quix_app.py BROKERS CHAT VERDICTS FOLDER judging|ledger

It needs other versions of our libraries, so it runs in an environment of its own.
"""

import sys
import time
from itertools import count
from typing import Any

from quixstreams import Application, State

Fields = dict[str, Any]

_KEPT_LINES = 48
_HOUR_MS = 3_600_000
_REPORTED = 1000
_counted = count(1)


def judge(event: Fields, state: State) -> Fields:
    line = [event[name] for name in ("message_id", "player_id", "sent_at", "text")]
    state.set("lines", [*state.get("lines", [])[1 - _KEPT_LINES :], line])
    return event | {"toxic": False}


def tally(verdict: Fields, state: State) -> None:
    hour = str(verdict["sent_at"] // _HOUR_MS)
    messages, toxic = state.get(hour, (0, 0))
    state.set(hour, (messages + 1, toxic + verdict["toxic"]))
    if (number := next(_counted)) % _REPORTED == 0:
        print("counted", number, time.time(), flush=True)


def main(brokers: str, chat: str, verdicts: str, folder: str, role: str) -> None:
    app = Application(
        brokers,
        consumer_group=f"{chat}.{role}",
        auto_offset_reset="earliest",
        state_dir=f"{folder}/{role}",
        # As often as a worker writes its tables, and as promptly as it publishes.
        commit_interval=1,
        producer_extra_config={"linger.ms": 0},
        loglevel="WARNING",
    )
    source, target = app.topic(chat), app.topic(verdicts)
    if role == "judging":
        judged = app.dataframe(source).apply(judge, stateful=True)
        judged.to_topic(target, key=lambda verdict: verdict["player_id"])
    else:
        app.dataframe(target).update(tally, stateful=True)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
