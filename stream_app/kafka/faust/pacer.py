"""When the next fetch goes out.

Fault: Faust and aiokafka fetch again as soon as a fetch returns. Under a steady load the loop
then spends its time on fetches of a record or two, and the model waits for the interpreter.
Here a fetch waits for the work in hand, and brings all that arrived meanwhile.
"""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from stream_app.kafka.faust.inbox import Inbox

# So that a long batch delays neither other workers' matches nor a backlog's next records.
_LONGEST_WAIT_SECONDS = 0.025


class Pacer:
    """Holds back requests. A pause would drop the answers that other brokers are about to give."""

    def __init__(self, inboxes: Sequence[Inbox]) -> None:
        self._inboxes = inboxes
        self._held_until = 0.0

    def follow(self, fetcher: Any) -> None:
        self._fetcher = fetcher
        self._plan = fetcher._get_actions_per_node
        fetcher._get_actions_per_node = self._paced

    def fetched(self) -> None:
        self._held_until = monotonic() + _LONGEST_WAIT_SECONDS

    def acknowledged(self) -> None:
        if not self._busy:
            self._fetcher._notify(self._fetcher._wait_consume_future)

    @property
    def _busy(self) -> bool:
        return any(inbox or inbox.out for inbox in self._inboxes)

    def _paced(self, assignment: Any) -> Any:
        wait = self._held_until - monotonic()
        if wait > 0 and self._busy:
            # No fetches and no resets, and when to plan again.
            return [], {}, wait, False, []
        return self._plan(assignment)
