"""The load: real chat, with all of its matches under way at once."""

import csv
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from stream_app.clock import now_ms
from stream_app.training.corpora import read_rows

Fields = dict[str, Any]


def interleaved(data: Path) -> list[Fields]:
    """GOSU.AI's Dota 2 sample, ordered by the match clock."""
    with (data / "dota_unlabelled" / "dota2_chat_messages_sample.csv").open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["time"]))
    start = now_ms() - round(float(rows[-1]["time"]) * 1000)
    return [
        {
            "message_id": str(number),
            "match_id": row["match"],
            "player_id": f"{row['match']}:{row['slot']}",
            "text": row["text"],
            "sent_at": start + round(float(row["time"]) * 1000),
        }
        for number, row in enumerate(rows)
    ]


def twitch(data: Path) -> list[Fields]:
    """Other chat than the design was tuned to, in few and busy channels."""
    rows = read_rows(data, "twitch/chat.csv.xz", "channel", "user", "text")
    start = now_ms() - 100 * len(rows)
    return [
        {
            "message_id": str(number),
            "match_id": row["channel"],
            "player_id": row["user"],
            "text": row["text"],
            "sent_at": start + 100 * number,
        }
        for number, row in enumerate(rows)
    ]


def at_once(events: list[Fields], times: int) -> list[Fields]:
    """Copies of the matches, all under way together, so that their contexts share the memory."""
    copies = multiplied(events, times)
    players = (event["player_id"] for _ in range(times) for event in events)
    named = (
        event | {"player_id": f"{player}.{event['match_id']}"}
        for event, player in zip(copies, players, strict=True)
    )
    return sorted(named, key=itemgetter("sent_at"))


def multiplied(events: list[Fields], times: int) -> Iterator[Fields]:
    """Copies in new matches, with a new player for every message.

    A line that is unique gains a word in each copy, so that caches hit no more than they did.
    """
    occurrences = Counter(event["text"] for event in events)
    for copy in range(times):
        for event in events:
            text = event["text"]
            yield {
                **event,
                "match_id": f"{event['match_id']}.{copy}",
                "player_id": f"{event['message_id']}.{copy}",
                "text": f"{text} {'aeiou'[copy % 5]}{'hm'[copy // 5 % 2]}"
                if copy and occurrences[text] == 1
                else text,
            }
