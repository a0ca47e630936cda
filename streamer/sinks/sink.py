"""What a session gives its events to."""

from typing import Protocol

from streamer.protocol.events import Event


class Sink(Protocol):
    """Both methods are called in the session's thread. One that raises gets no more events."""

    def send(self, events: list[Event]) -> None:
        """They are numbered and stamped, and must not be changed."""

    def close(self) -> None:
        """Called when a session ends, however it ends."""


class Collector:
    """Keeps events until they are taken."""

    def __init__(self) -> None:
        self._events: list[Event] = []

    def send(self, events: list[Event]) -> None:
        self._events += events

    def close(self) -> None:
        """What is left can still be taken."""

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        return events
