"""Events on standard output, or in a file."""

import sys
from typing import BinaryIO

from streamer.protocol.events import Event, Level, Playback, SummaryEstimate, encode

_FOR_DISPLAYS = Level, Playback, SummaryEstimate


class JsonLines:
    """A line for each event, but for those that only a live viewer needs, unless `everything`."""

    def __init__(self, file: BinaryIO | None = None, *, everything: bool = False) -> None:
        self._left_out = () if everything else _FOR_DISPLAYS
        self._file = file or sys.stdout.buffer

    def send(self, events: list[Event]) -> None:
        if lines := [
            encode(each) + b"\n" for each in events if not isinstance(each, self._left_out)
        ]:
            self._file.write(b"".join(lines))
            self._file.flush()

    def close(self) -> None:
        """Every line is out already."""
