"""Several sinks as one, of which none can keep the others from their events."""

from collections.abc import Sequence
from contextlib import ExitStack

from streamer.protocol.events import Event
from streamer.sinks.sink import Sink


class Outlet:
    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._all, self._working = list(sinks), list(sinks)

    def put_first(self, sink: Sink) -> None:
        self._all.insert(0, sink)
        self._working.insert(0, sink)

    def send(self, events: list[Event]) -> None:
        """A sink's failure is raised once the others have been served."""
        failure = None
        for sink in list(self._working):
            try:
                sink.send(events)
            except Exception as error:
                self._working.remove(sink)
                failure = failure or error
        if failure:
            raise failure

    def close(self) -> None:
        with ExitStack() as closing:
            for sink in reversed(self._all):
                closing.callback(sink.close)
