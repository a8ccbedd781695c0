"""When a log's events are published, and under which times."""

import time
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile

from stream_app.clock import now_ms
from stream_app.contract.events import Event, parse_event
from stream_app.text.escaping import json_line


def moved_to_now(events: Iterable[Event], speed: float | None) -> Iterator[Event]:
    """Move all times by one amount, so that the log ends when its replay does.

    The gaps stay, so every context stays, and no event is stamped later than it is published.
    """
    with TemporaryFile() as spool:
        first = latest = 0
        for event in events:
            first, latest = first or event.sent_at, max(latest, event.sent_at)
            spool.write(json_line(event))
        duration = 0 if speed is None else (latest - first) / max(speed, 1)
        shift = now_ms() + int(duration) - latest
        spool.seek(0)
        for event in map(parse_event, spool):
            event.sent_at += shift
            yield event


def paced(events: Iterable[Event], speed: float, on_idle: Callable[[], None]) -> Iterator[Event]:
    """Each event when it is due, counted from the first. A late one is due at once."""
    first, started = 0, 0.0
    for event in events:
        if not first:
            first, started = event.sent_at, time.monotonic()
        due = started + (event.sent_at - first) / 1000 / speed
        if due > time.monotonic():
            on_idle()
            time.sleep(max(0, due - time.monotonic()))
        yield event
