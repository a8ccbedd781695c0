"""Handling a log in batches without keeping a live pipe waiting."""

from collections.abc import Callable, Iterable

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event


class Batches:
    """Hands events to `submit` when `size` have gathered. `drain` waits for what it started."""

    def __init__(
        self,
        size: int,
        submit: Callable[[list[Event]], None],
        drain: Callable[[], None] = lambda: None,
    ) -> None:
        self._size = size
        self._submit = submit
        self._drain = drain
        self._events: list[Event] = []

    def consume(self, events: Iterable[Event]) -> None:
        try:
            for event in events:
                self._events.append(event)
                if len(self._events) == self._size:
                    self._hand_over()
        except UserError:
            self.flush()  # What was read before a file broke off still counts.
            raise
        self.flush()

    def flush(self) -> None:
        """See everything so far through to the end."""
        self._hand_over()
        self._drain()

    def _hand_over(self) -> None:
        events, self._events = self._events, []
        if events:
            self._submit(events)
