"""Telling the user how a batch went."""

import logging

from streamer.protocol.events import Event, Gap, Notice, SessionStart
from streamer.recording.reading import event_time
from streamer.support.clocks import clock

log = logging.getLogger(__name__)


class Tally:
    """A sink that logs what is wrong with each file, and counts the files.

    `position` is how far the present file has got, and `seconds` all the audio that was analysed.
    """

    def __init__(self, not_media: int) -> None:
        self.done = self.failed = self.incomplete = self.skipped = 0
        self.position = self._earlier_seconds = 0.0
        self._not_media = not_media
        self._source, self._damaged, self._faults = "", list[Gap](), list[str]()

    def __str__(self) -> str:
        incomplete = f" ({self.incomplete} of them incomplete)" if self.incomplete else ""
        done = f"{self.done} done{incomplete}" + f", {self.skipped} skipped" * bool(self.skipped)
        audio = f" {clock(self.seconds)} of audio." if self.seconds else ""
        return f"{done}, {self.failed} failed, {self._not_media} not media.{audio}"

    @property
    def files(self) -> int:
        return self.done + self.failed + self.skipped

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + self.position

    def send(self, events: list[Event]) -> None:
        for event in events:
            self.position = max(self.position, event_time(event) or 0)
            if isinstance(event, SessionStart):
                self._source = event.source
            elif isinstance(event, Notice) and event.code == "cut_short":
                self._faults.append(event.message)
            elif isinstance(event, Gap) and event.code == "damaged":
                self._damaged.append(event)

    def close(self) -> None:
        """The next file follows."""

    def count(self, failure: str | None, *, skipped: bool = False) -> None:
        """Call it after each file."""
        if self._damaged:
            seconds = sum(gap.end - gap.start for gap in self._damaged)
            self._faults.append(
                f"{seconds:.2f} s cannot be decoded, first at {self._damaged[0].start:.1f} s."
            )
        if self._faults:
            log.warning("affect: %s: %s", self._source, " ".join(self._faults))
        if failure:
            log.error("affect: %s", failure)
        self.failed += bool(failure)
        self.done += not (failure or skipped)
        self.skipped += skipped
        self.position, self._earlier_seconds = 0.0, self.seconds
        self.incomplete += bool(self._faults) and not failure
        self._damaged, self._faults = [], []
