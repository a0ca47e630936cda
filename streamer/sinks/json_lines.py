"""Events on standard output."""

import sys

from streamer.protocol.events import Event, Level, Playback, encode


class JsonLines:
    """A line for each event, but for those that only a live viewer needs."""

    def send(self, events: list[Event]) -> None:
        lines = [encode(each) + b"\n" for each in events if not isinstance(each, Level | Playback)]
        if lines:
            sys.stdout.buffer.write(b"".join(lines))
            sys.stdout.buffer.flush()

    def close(self) -> None:
        """Every line is out already."""
