"""A cache that many threads can share without doing the same work twice."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Memo(Generic[_Key, _Value]):
    """The first thread that needs a value works it out, and the others wait for it.

    With `most`, only that many values are kept, and the least recently used one goes first.
    """

    def __init__(self, most: int | None = None) -> None:
        self._most, self._lock = most, threading.Lock()
        self._entries: dict[_Key, tuple[threading.Lock, list[_Value]]] = {}

    def get(self, key: _Key, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            lock, made = self._entries.pop(key, (threading.Lock(), []))
            self._entries[key] = lock, made
            if self._most is not None and len(self._entries) > self._most:
                del self._entries[next(iter(self._entries))]
        with lock:
            if not made:
                made.append(make())
            return made[0]

    def __contains__(self, key: _Key) -> bool:
        """Return whether some thread has begun to work out this value."""
        return key in self._entries

    def values(self) -> list[_Value]:
        """Return the values that have been worked out."""
        with self._lock:
            return [made[0] for _, made in self._entries.values() if made]
