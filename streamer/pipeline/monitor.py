"""The loop that carries a live source through a session."""

import queue
import time
from collections.abc import Callable

from streamer.capture.source import Moment, Source
from streamer.errors import AffectError
from streamer.pipeline.session import LAST_WORDS_SECONDS, RunningSession
from streamer.protocol.controls import Control, Flush, Mark, Pause, Resume, too_many
from streamer.protocol.events import Error, Event

# Seconds between looks at the source. Silence can wait; the end of an utterance cannot.
_IDLE_PACE, _BUSY_PACE = 0.2, 0.01

Publish = Callable[[list[Event]], None]


class Monitor:
    """`run` takes a thread of its own. `control` and `stop` may be called from any other."""

    accepts: tuple[type[Control], ...] = (Mark, Pause, Resume, Flush)

    def __init__(
        self, source: Source, session: RunningSession, outlet: Publish | None = None
    ) -> None:
        self._outlet = outlet
        self._source = source
        self._session = session
        self._controls: queue.Queue[tuple[Control, Moment]] = queue.Queue(100)
        self._give_up_at: float | None = None
        self.failure: str | None = None

    def control(self, control: Control) -> None:
        try:
            self._controls.put_nowait((control, Moment.now()))
        except queue.Full as error:
            raise too_many() from error
        self._source.interrupt()

    def stop(self) -> None:
        self._give_up_at = self._give_up_at or time.monotonic() + LAST_WORDS_SECONDS

    def run(self, send: Publish, /) -> None:
        def publish(events: list[Event]) -> None:
            send(events)
            if self._outlet:
                self._outlet(events)

        session = self._session
        publish(session.opening)
        try:
            self._listen(publish)
        except AffectError as error:
            self.failure = str(error)
            publish(session.report(Error(code=error.code, message=str(error))))
        finally:
            self._source.close()
        reason = "failed" if self.failure else "stopped" if self._give_up_at else "finished"
        publish(session.control(Flush()))
        while session.analyzer.awaiting_words and time.monotonic() < (
            self._give_up_at or float("inf")
        ):
            time.sleep(_BUSY_PACE)
            publish(session.poll())
        publish(session.end(reason))
        self.failure = self.failure or session.recording_failure

    def _listen(self, publish: Publish) -> None:
        session, analyzer = self._session, self._session.analyzer
        while not self._give_up_at:
            busy = analyzer.awaiting_words or analyzer.hearing_speech
            pace = _BUSY_PACE if busy else _IDLE_PACE
            if session.should_wait:
                time.sleep(_BUSY_PACE)
                items = []
            elif (read := self._source.read(pace)) is None:
                return
            else:
                items = read
            events = []
            while not self._controls.empty():  # before the audio, so that a pause lets none through
                events += session.control(*self._controls.get())
            for item in items:
                events += session.take(item)
            if events := events + session.poll():
                publish(events)
