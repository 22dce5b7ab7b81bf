"""Forests fitted side by side, on threads that can be abandoned."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from fairsift._parallel.threads import in_background

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Workers:
    """After `stop`, no new item is begun, and `map` raises."""

    def __init__(self, count: int = 1) -> None:
        self._count = count
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def check(self) -> None:
        """For long items to call between their steps."""
        if self._stopped.is_set():
            raise InterruptedError("The evidence is no longer wanted.")

    def map(self, work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        waiting = deque(enumerate(items))
        results: dict[int, _Result] = {}

        def drain() -> None:
            while True:
                self.check()
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = work(item)

        helpers = [in_background(drain) for _ in range(min(self._count, len(items)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()
        for helper in helpers:
            helper.result()
        return [results[position] for position in range(len(items))]
