"""Handling a log in batches without keeping a live pipe waiting."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from stream_app.domain.errors import UserError

T = TypeVar("T")


class Batches(Generic[T]):
    """Hands items to `handle` when `size` have gathered, or sooner on `flush`."""

    def __init__(self, size: int, handle: Callable[[list[T]], None]) -> None:
        self._size = size
        self._handle = handle
        self._items: list[T] = []

    def consume(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                self._items.append(item)
                if len(self._items) == self._size:
                    self.flush()
        except UserError:
            self.flush()  # What was read before a file broke off still counts.
            raise
        self.flush()

    def flush(self) -> None:
        items, self._items = self._items, []
        if items:
            self._handle(items)
