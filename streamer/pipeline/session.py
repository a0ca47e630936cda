"""The one session that carries a file, a microphone or a websocket stream to its sinks."""

import enum
import queue
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

from streamer.analysis.analyzer import Analyzer
from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.pieces import Lost, Trouble
from streamer.capture.source import Block, Item, Source
from streamer.errors import AffectError
from streamer.pipeline.late_words import LateWords
from streamer.pipeline.outlet import Outlet
from streamer.pipeline.pacing import Pacing
from streamer.pipeline.timeline import Timeline
from streamer.protocol.controls import Control, Flush, Mark, Pause, Resume, Transcribe, too_many
from streamer.protocol.events import Clock, Error, Event, Marker, Notice, Status, error_event
from streamer.recording.format import RecordingOptions
from streamer.recording.recorder import Recorder
from streamer.sinks.sink import Sink
from streamer.support.clocks import Moment
from streamer.words.process import RecognizerProcess

_LAST_WORDS_SECONDS = 3.0  # when told to stop; at the end of the input all words are waited for
# Seconds between looks at the source. Silence can wait; the end of an utterance cannot.
_IDLE_PACE, _BUSY_PACE = 0.2, 0.01
_CLOCK_EVERY = 30.0  # seconds; a sound card 200 ppm off drifts 6 ms in that time
_PAUSED = "paused", "Listening was paused."


class State(enum.Enum):
    NEW = enum.auto()
    RUNNING = enum.auto()
    STOPPING = enum.auto()
    CLOSED = enum.auto()


class RunningSession:
    """Entering it sends `session.start`. Leaving it, however that happens, sends `session.end`
    and closes the source and the sinks.

    `control`, `stop` and `hurry` may be called from any thread, all else from one.

    Args:
        pacing: By default as fast as the source gives.
        recognizer: Without one, the engine's recogniser runs in the session's thread.
        paused: Start without listening.
        analysis: Further arguments of `Analyzer`.
    """

    accepts: tuple[type[Control], ...] = (Mark, Pause, Resume, Flush, Transcribe)

    def __init__(
        self,
        source: Source,
        engine: Engine,
        settings: Settings,
        *,
        sinks: Sequence[Sink] = (),
        recording: RecordingOptions | None = None,
        pacing: Pacing | None = None,
        recognizer: RecognizerProcess | None = None,
        paused: bool = False,
        **analysis: Any,
    ) -> None:
        self.state = State.NEW
        self.is_paused = paused
        self.recorder: Recorder | None = None
        self._source, self._pacing = source, pacing or Pacing()
        self._timeline = Timeline() if self._pacing.is_live else None
        self._outlet = Outlet(sinks)
        self._controls: queue.Queue[tuple[Control, Moment]] = queue.Queue(100)
        self._recording_stopped = False
        self._give_up_at: float | None = None
        self._resumed_at = self._next_clock = 0.0
        with ExitStack() as cleanup:
            cleanup.callback(self._outlet.close)
            cleanup.callback(source.close)
            self._words = (
                LateWords(recognizer, source.interrupt, running_words=settings.estimates)
                if recognizer
                else None
            )
            if self._words:
                cleanup.callback(self._words.close)
            self.analyzer = Analyzer(
                source.rate,
                source.channels,
                engine=engine,
                settings=settings,
                source=source.name,
                origin=source.origin,
                transcriber=self._words.mailbox if self._words else None,
                **analysis,
            )
            self._opening = self._open(engine, recording, recognizer)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        self.state = State.RUNNING if self.state is State.NEW else self.state
        try:
            self._outlet.send(self._opening)
            if self.is_paused:
                self._publish(self.analyzer.emit(self._status(0)))
        except BaseException as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, *_: object) -> None:
        reason = "stopped" if self.state is State.STOPPING or error else self._source.ending
        with self._cleanup:
            try:
                if failure := _failure(error):
                    reason = "failed"
                    self._publish(self.analyzer.emit(failure))
                if error:
                    self.hurry()
                self._await_last_words()
                self._publish(self.analyzer.end(reason), last=True)
            except Exception:
                self._publish(self.analyzer.abort("failed"), last=True)
                if not error:  # otherwise this is only its consequence
                    raise
            finally:
                self.state = State.CLOSED

    def run(self) -> None:
        with self:
            while self.advance():
                pass

    def advance(self) -> bool:
        """Take what the source has, waiting a moment for it. False once there is no more."""
        items: list[Item] | None = []
        if self.state is not State.RUNNING:
            return False
        if self._words and self.waits_for_words:
            self._words.wait(_BUSY_PACE)
        else:
            busy = self.analyzer.hearing_speech or self.analyzer.awaiting_words
            items = self._source.read(_BUSY_PACE if busy else _IDLE_PACE)
        events = []
        while not self._controls.empty():  # before the audio, so that a pause lets none through
            events += self._obey(*self._controls.get())
        try:
            for item in items or ():
                events += self._take(item)
            events += self._late_words()
        finally:
            self._publish(events)
        return items is not None

    def control(self, control: Control) -> None:
        """It falls at the moment of this call."""
        try:
            self._controls.put_nowait((control, Moment.now()))
        except queue.Full as error:
            raise too_many() from error
        self._source.interrupt()

    def stop(self) -> None:
        """Read no more."""
        self.state = self.state if self.state is State.CLOSED else State.STOPPING
        self.hurry()

    def hurry(self) -> None:
        """Wait only a few more seconds for words."""
        self._give_up_at = self._give_up_at or time.monotonic() + _LAST_WORDS_SECONDS

    @property
    def waits_for_words(self) -> bool:
        """Whether reading is held up until the recogniser has caught up."""
        words = None if self._give_up_at else self._words
        return bool(words and self._pacing.must_wait(words.backlog))

    @property
    def recording_failure(self) -> str | None:
        return self.recorder.failure if self.recorder else None

    def _open(
        self,
        engine: Engine,
        recording: RecordingOptions | None,
        recognizer: RecognizerProcess | None,
    ) -> list[Event]:
        words, header = recognizer.choice if recognizer else engine.words, self.analyzer.header
        header.recording = recording is not None
        notices = []
        if (header.recognizer or not words.english) and words.missing and self._pacing.is_live:
            header.recognizer = header.recognizer and words.recognizer_name
            notices.append(Notice(code="missing_parts", message=words.missing))
        opening = self._stamped(self.analyzer.emit(*notices))
        if recording:
            self.recorder = Recorder(recording, header, self.analyzer.channels)
            self._outlet.put_first(self.recorder)  # an event is on disk before anyone sees it
            self.analyzer.signals = [] if recording.keep_audio else None
        return opening

    def _take(self, item: Item) -> list[Event]:
        if isinstance(item, Block):
            return self._hear(item)
        if isinstance(item, Lost):
            return self.analyzer.skip(*item)
        if isinstance(item, Trouble):
            return self.analyzer.emit(Notice(code=item.code, message=item.message))
        return self.analyzer.emit(item) if isinstance(item, Error) else self._obey(item)

    def _hear(self, block: Block) -> list[Event]:
        frames, rate = len(block.samples), self._source.rate
        self._pacing.note(frames / rate)
        # Audio from a pause may still be in a buffer when the pause ends.
        since_resuming = (
            (block.captured.steady - self._resumed_at) * rate if block.captured else frames
        )
        heard = 0 if self.is_paused else int(min(frames, max(0, since_resuming)))
        events = self.analyzer.skip(frames - heard, *_PAUSED) if heard < frames else []
        if heard:
            events += self.analyzer.feed(block.samples[frames - heard :])
        if self._timeline and block.captured:
            end = self.analyzer.position
            clock_was_set = self._timeline.tie(end, block.captured)
            if self.recorder and (clock_was_set or end >= self._next_clock):
                self._next_clock = end + (_CLOCK_EVERY if self._next_clock else 1)
                events += self.analyzer.emit(Clock(at=int(end * 1000) / 1000))
        return events

    def _obey(self, control: Control, moment: Moment | None = None) -> list[Event]:
        """`moment` is when a person gave it; without one, it falls where the audio now ends."""
        analyzer = self.analyzer
        at = self._timeline.position_of(moment) if moment and self._timeline else analyzer.position
        if isinstance(control, Mark):
            return analyzer.emit(
                Marker(at=round(max(0.0, at - control.ago), 3), label=control.label)
            )
        if isinstance(control, Flush):
            return analyzer.flush()
        if isinstance(control, Transcribe):
            try:
                return analyzer.transcript(control.text, control.id, control.words)
            except AffectError as error:
                return analyzer.emit(error_event(error))
        if self.is_paused == isinstance(control, Pause):
            return []
        self.is_paused, self._resumed_at = not self.is_paused, moment.steady if moment else 0.0
        return analyzer.emit(self._status(at))

    def _late_words(self) -> list[Event]:
        if not self._words:
            return []
        is_ahead = self._pacing.is_ahead
        events = self.analyzer.emit(*self._words.exchange(is_ahead=is_ahead)) + self.analyzer.poll()
        for number in self._words.overdue([] if is_ahead else self.analyzer.awaiting_words):
            events += self.analyzer.give_up(number, "The recogniser did not answer in time.")
        return events

    def _await_last_words(self) -> None:
        self._publish(self.analyzer.flush() + self._late_words())
        while self._words and self.analyzer.awaiting_words:
            if self._give_up_at and time.monotonic() > self._give_up_at:
                return
            self._words.wait(_IDLE_PACE)
            self._publish(self._late_words())

    def _status(self, at: float) -> Status:
        recording = bool(self.recorder and not self.recorder.failure)
        return Status(at=round(at, 3), paused=self.is_paused, recording=recording)

    def _stamped(self, events: list[Event]) -> list[Event]:
        if self._timeline:
            for event in events:
                self._timeline.stamp(event)
        return events

    def _publish(self, events: list[Event], *, last: bool = False) -> None:
        while self.recorder and self.analyzer.signals:
            self.recorder.hear(*self.analyzer.signals.pop(0))
        if events:
            self._outlet.send(self._stamped(events))
        if (cause := self.recording_failure) and not self._recording_stopped and not last:
            self._recording_stopped = True
            error = Error(code="recording_failed", message=f"{cause} Recording has stopped.")
            self._publish(self.analyzer.emit(error, self._status(self.analyzer.position)))


def _failure(error: BaseException | None) -> Error | None:
    """The event for an exception, unless it only says that someone wants the session to stop."""
    if isinstance(error, AffectError):
        return error_event(error)
    if isinstance(error, Exception) and not isinstance(error, BrokenPipeError):
        return error_event(AffectError(f"The session failed ({type(error).__name__}).", "internal"))
    return None
