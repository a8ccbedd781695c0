"""A bounded cache whose hits cost no more than a dict's."""

from collections.abc import Collection, Iterable, Sized
from typing import Generic, TypeVar

K = TypeVar("K", bound=Sized)
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Two generations: what is not asked for during one is forgotten at its end."""

    def __init__(self, entries: int, total_length: int) -> None:
        """A generation ends when it has more than `entries` keys, or longer ones in total."""
        self._limits = entries, total_length
        self._length = 0
        self._old: dict[K, V] = {}
        self.current: dict[K, V] = {}

    def missing(self, keys: Iterable[K]) -> list[K]:
        """The keys to `add`. The others are in `current`, until this is called again."""
        entries, total_length = self._limits
        if len(self.current) > entries or self._length > total_length:
            self._old, self.current, self._length = self.current, {}, 0
        absent = set(keys).difference(self.current)
        new = absent.difference(self._old)
        kept = absent - new
        self.add(kept, map(self._old.pop, kept))
        return list(new)

    def add(self, keys: Collection[K], values: Iterable[V]) -> None:
        self.current.update(zip(keys, values, strict=True))
        self._length += sum(map(len, keys))
