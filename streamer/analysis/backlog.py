"""Events in their order, while the utterances among them are still measured on other cores."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from streamer.protocol.events import Event


class Helpers(NamedTuple):
    """Threads that a stream may use. They change no result, only when it comes."""

    pool: Executor
    threads: int


class Later(NamedTuple):
    """`conclude` gives the events, once the `work` is done."""

    work: Future[Any]
    conclude: Callable[[], list[Event]]


Pending = Event | Later


class Backlog:
    """With more than `limit` works open, the oldest is waited for."""

    def __init__(self, limit: int) -> None:
        self._limit, self._open = limit, 0
        self._items: deque[Pending] = deque()

    def take(self, items: Iterable[Pending], *, wait: bool = False) -> list[Event]:
        """Add `items`, and give all that is ready."""
        for item in items:
            self._items.append(item)
            self._open += isinstance(item, Later)
        ready = []
        while self._items:
            first = self._items[0]
            if not isinstance(first, Later):
                ready.append(first)
                self._items.popleft()
            elif wait or self._open > self._limit or first.work.done():
                self._items.popleft()
                self._open -= 1
                ready += first.conclude()
            else:
                break
        return ready
