"""A session while it runs: the analyzer, with timestamps, pauses, markers and its recording."""

import time

from streamer.analysis.analyzer import Analyzer
from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.capture.source import Block, Item, Lost, Moment, steady_time
from streamer.pipeline.timeline import Timeline, iso
from streamer.protocol.controls import Control, Flush, Mark, Pause, Resume
from streamer.protocol.events import Clock, Error, Event, Marker, Notice, Status
from streamer.recording.format import Header, Recording
from streamer.recording.recorder import Recorder
from streamer.support.timebase import Floats
from streamer.words.process import ProcessTranscriber

LAST_WORDS_SECONDS = 3.0  # when told to stop; at the end of the input all words are waited for

_PAUSED = "paused", "Listening was paused."
_CLOCK_EVERY = 30.0  # seconds; a sound card 200 ppm off drifts 6 ms in that time
_AHEAD_SECONDS = 3.0
_WORD_BACKLOG_SECONDS = 2.0


class RunningSession:
    """Every method returns events that are already stamped and on disk. One thread at a time.

    Without `live`, the audio is a file read at speed, whose UTC is not known.
    """

    def __init__(
        self,
        engine: Engine,
        settings: Settings,
        *,
        source: str,
        rate: int,
        channels: int,
        transcriber: ProcessTranscriber | None = None,
        recording: Recording | None = None,
        live: bool = True,
    ) -> None:
        self.analyzer = Analyzer(
            rate,
            channels,
            engine=engine,
            settings=settings,
            source=source,
            transcriber=transcriber,
            tap=self._tap,
        )
        self._rate = rate
        self._transcriber = transcriber
        self._timeline = Timeline() if live else None
        self._began = steady_time()
        self._paused = self._failure_reported = False
        self._resumed_at = self._next_clock = 0.0
        self.recorder: Recorder | None = None

        self.analyzer.header.recording = recording is not None
        self.opening = self._stamped(self.analyzer.emit())
        if engine.words.missing and live:
            self.opening += self.report(Notice(code="missing_parts", message=engine.words.missing))
        if recording:
            header = Header(
                started=self.analyzer.header.time or iso(time.time()),
                audio="none"
                if not recording.keep_audio
                else "delexicalised"
                if settings.private
                else "original",
                speakers=self.analyzer.speakers,
                start=self.analyzer.header,
            )
            self.recorder = Recorder(recording, header)
            self.recorder.log(self.opening)

    @property
    def recording_failure(self) -> str | None:
        return self.recorder.failure if self.recorder else None

    @property
    def ahead(self) -> bool:
        """Whether the audio comes faster than it could be spoken."""
        return self.analyzer.position - (steady_time() - self._began) > _AHEAD_SECONDS

    @property
    def should_wait(self) -> bool:
        """Audio that is ahead can wait for the recogniser; live audio cannot."""
        return self.ahead and bool(
            self._transcriber and self._transcriber.backlog > _WORD_BACKLOG_SECONDS
        )

    def feed(self, samples: Floats) -> list[Event]:
        return self._publish(self.analyzer.feed(samples))

    def take(self, item: Item) -> list[Event]:
        if isinstance(item, Block):
            return self._take_block(item)
        if isinstance(item, Lost):
            return self._publish(self.analyzer.skip(*item))
        return self.report(Notice(code=item.code, message=item.message))

    def control(self, control: Control, moment: Moment | None = None) -> list[Event]:
        """`moment` is when a person gave it; without one, it falls where the audio now ends."""
        at = (
            self._timeline.position_of(moment)
            if moment and self._timeline
            else self.analyzer.position
        )
        if isinstance(control, Mark):
            return self.report(Marker(at=round(max(0.0, at - control.ago), 3), label=control.label))
        if isinstance(control, Flush):
            return self._publish(self.analyzer.flush())
        if isinstance(control, Pause | Resume) and self._paused != isinstance(control, Pause):
            self._paused = not self._paused
            self._resumed_at = moment.steady if moment else 0.0
            return self.report(self._status(at))
        return []

    def report(self, event: Event) -> list[Event]:
        return self._publish(self.analyzer.emit(event))

    def poll(self) -> list[Event]:
        return self._publish(self.analyzer.poll())

    def end(self, reason: str) -> list[Event]:
        """Words that are still out are given up, so wait for `awaiting_words` first."""
        events = self._publish(self.analyzer.flush())
        ending = self._stamped(self.analyzer.end(reason))
        if self._transcriber:
            self._transcriber.close()
        if self.recorder:
            self.recorder.log(ending)
            self.recorder.close()
        return events + ending

    def _take_block(self, block: Block) -> list[Event]:
        frames = len(block.samples)
        end = self.analyzer.position + frames / self._rate
        clock_was_set = self._timeline and self._timeline.tie(end, block.captured)
        # Audio from the pause may still be in a buffer when the pause ends.
        since_resuming = (
            0 if self._paused else (block.captured.steady - self._resumed_at) * self._rate
        )
        unheard = frames - int(min(frames, max(0, since_resuming)))
        events = self.analyzer.skip(unheard, *_PAUSED) if unheard else []
        if unheard < frames:
            events += self.analyzer.feed(block.samples[unheard:])
        if self.recorder and (clock_was_set or end >= self._next_clock):
            self._next_clock = end + (_CLOCK_EVERY if self._next_clock else 1)
            events += self.analyzer.emit(Clock(at=int(end * 1000) / 1000))
        return self._publish(events)

    def _tap(self, position: int, signals: Floats) -> None:
        if self.recorder:
            self.recorder.hear(position, signals)

    def _status(self, at: float) -> Status:
        recording = bool(self.recorder and not self.recorder.failure)
        return Status(at=round(at, 3), paused=self._paused, recording=recording)

    def _stamped(self, events: list[Event]) -> list[Event]:
        if self._timeline:
            for event in events:
                self._timeline.stamp(event)
        return events

    def _publish(self, events: list[Event]) -> list[Event]:
        self._stamped(events)
        if self.recorder:
            self.recorder.log(events)
        if self.recording_failure and not self._failure_reported:
            self._failure_reported = True
            error = Error(
                code="recording_failed", message=f"{self.recording_failure} Recording has stopped."
            )
            events += self._stamped(self.analyzer.emit(error, self._status(self.analyzer.position)))
        return events
