"""The core: samples in, events out."""

import dataclasses
import secrets
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from streamer import __version__
from streamer.analysis.channels import Listener, WholeListener, check_whole_length
from streamer.analysis.engine import AnyPath, Engine
from streamer.analysis.settings import Settings
from streamer.analysis.utterances import Utterances
from streamer.audio.conditioning import Conditioner
from streamer.audio.health import InputHealth
from streamer.audio.pcm import as_floats
from streamer.errors import AffectError
from streamer.protocol.events import PASSING, Event, Gap, Notice, SessionEnd, SessionStart
from streamer.support.timebase import RATE, Floats
from streamer.words.transcript import Transcriber

_PIECE_SECONDS = 10
_SETTLE_SECONDS = 8  # of silence, after which more of it changes nothing
_GRID_SECONDS = 4  # a whole number of VAD steps

Tap = Callable[[int, Floats], None]


@cache
def _default_engine() -> Engine:
    return Engine()


class Analyzer:
    """All the state of one stream. It touches no clock, thread, socket or file.

    Boundaries and scores do not depend on how the audio is cut into chunks. An analyzer is
    for one thread at a time; an `Engine` can be shared.

    Args:
        rate: Samples per second.
        channels: Columns of the arrays that are fed.
        engine: The models. The default scores the voice alone.
        settings: Segmentation, channels and which events are wanted.
        source: A name for the stream, repeated in its events.
        transcriber: Where words come from. By default the engine's recogniser is waited for.
        tap: Is given the position and the (frames, speakers) 16 kHz audio as it is analysed.
    """

    def __init__(
        self,
        rate: int = RATE,
        channels: int = 1,
        *,
        engine: Engine | None = None,
        settings: Settings | None = None,
        source: str = "python",
        transcriber: Transcriber | None = None,
        tap: Tap | None = None,
    ) -> None:
        engine, settings = engine or _default_engine(), settings or Settings()
        self._conditioner = Conditioner(rate, channels, settings.channel, settings.split_channels)
        self._health = InputHealth(rate, channels)
        if transcriber is None and engine.words.recognizer:
            from streamer.words.reader import DirectTranscriber

            transcriber = DirectTranscriber(engine.reader, partials=settings.estimates)
        self._utterances = Utterances(source, engine.scorer, transcriber, settings.private)
        listen = WholeListener if settings.whole else Listener
        self._listeners = [
            listen(channel, engine, settings, self._utterances)
            for channel in self._conditioner.speakers
        ]
        self._tap = tap
        self._gap: Gap | None = None
        self._rate, self._channels = rate, channels
        self._frames = self._lost = self._tapped = self._seq = 0
        self.session = secrets.token_hex(8)
        self.header = SessionStart(
            source=source,
            version=__version__,
            rate=rate,
            channels=channels,
            models=engine.names,
            recognizer=engine.words.recognizer_name,
            lexicon=engine.words.lexicon.description if engine.words.lexicon else None,
            settings=dataclasses.asdict(settings),
        )

    @property
    def position(self) -> float:
        """Seconds of audio so far, gaps included."""
        return self._frames / self._rate

    @property
    def speakers(self) -> list[int]:
        """The `channel` of each speaker."""
        return self._conditioner.speakers

    @property
    def hearing_speech(self) -> bool:
        return self._utterances.open_count > 0

    @property
    def awaiting_words(self) -> bool:
        return self._utterances.awaiting_words

    def feed(self, samples: ArrayLike) -> list[Event]:
        """Analyse floats from -1 to 1, or int16, shaped (frames,) or (frames, channels)."""
        audio = self._shaped(np.asarray(samples))
        events = self._end_gap() + self._utterances.collect()
        for start in range(0, len(audio), _PIECE_SECONDS * self._rate):
            piece, faults = self._health.check(
                as_floats(audio[start : start + _PIECE_SECONDS * self._rate])
            )
            events += [Notice(code=code, message=message) for code, message in faults]
            self._frames += len(piece)
            events += self._analyse(self._conditioner.push(piece))
        return self.emit(*events)

    def flush(self) -> list[Event]:
        """Close the open utterance. The stream may go on afterwards."""
        events = self._end_gap() + self._analyse(self._conditioner.drain())
        for listener in self._listeners:
            events += listener.flush()
        return self.emit(*events)

    def end(self, reason: str = "finished") -> list[Event]:
        """Flush, and close the session."""
        return self.flush() + self.emit(
            *self._utterances.collect(),
            *self._utterances.abandon(),
            SessionEnd(
                reason=reason,
                duration=round(self.position, 3),
                speech=round(self._utterances.seconds, 3),
                lost=round(self._lost / self._rate, 3),
                utterances=self._utterances.count,
            ),
        )

    def skip(
        self, frames: int, code: str = "lost", message: str = "Audio was lost."
    ) -> list[Event]:
        """Advance the clock over lost audio. Its `gap` event comes once the audio goes on.

        It counts as silence, so that a recording with silence in its place gives the same events.
        """
        events = self._end_gap() if self._gap and self._gap.code != code else []
        self._gap = self._gap or Gap(
            code=code, message=message, start=round(self.position, 3), end=0
        )
        self._frames += frames
        self._lost += frames
        grid = _GRID_SECONDS * self._rate
        jumped = max(0, frames - _SETTLE_SECONDS * self._rate) // grid * grid
        silence = np.zeros((frames - jumped, self._channels), np.float32)
        heard = self._analyse(self._conditioner.push(silence))
        events += [event for event in heard if event.type not in PASSING]
        self._tapped += jumped // self._rate * RATE
        for listener in self._listeners:
            listener.skipped += jumped // self._rate
        return self.emit(*events)

    def poll(self) -> list[Event]:
        """Updates for words that came in since the last call."""
        return self.emit(*self._utterances.collect())

    def emit(self, *events: Event) -> list[Event]:
        """Make events part of this session. The first call also gives `session.start`."""
        emitted = list(events) if self._seq else [self.header, *events]
        for event in emitted:
            event.session = self.session
            if hasattr(event, "seq"):
                event.seq = self._seq
                self._seq += 1
        return emitted

    def _end_gap(self) -> list[Event]:
        if not self._gap:
            return []
        gap, self._gap = self._gap, None
        gap.end = round(self.position, 3)
        return [gap]

    def _shaped(self, audio: np.ndarray) -> np.ndarray:
        if audio.dtype.kind != "f" and audio.dtype not in (np.int16, np.int32, np.uint8):
            raise AffectError(f"Samples must be floats or int16, not {audio.dtype}.", "bad_format")
        if audio.ndim == 1 and (self._channels == 1 or not len(audio)):
            return audio.reshape(-1, self._channels)
        if audio.ndim != 2 or audio.shape[1] != self._channels:
            raise AffectError(
                f"Samples must be shaped (frames, {self._channels}), not {audio.shape}.",
                "bad_format",
            )
        return audio

    def _analyse(self, signals: Floats) -> list[Event]:
        if not len(signals):
            return []
        if self._tap:
            self._tap(self._tapped, signals)
        self._tapped += len(signals)
        heard = [
            listener.hear(signal)
            for listener, signal in zip(self._listeners, signals.T, strict=True)
        ]
        events = []
        for steps in zip(*heard, strict=True):  # speakers in step, so that ids follow time
            for listener, step in zip(self._listeners, steps, strict=True):
                events += listener.step(*step)
        for listener in self._listeners:
            listener.catch_up()
        return events


def analyze(
    path: AnyPath, engine: Engine | None = None, settings: Settings | None = None
) -> Iterator[Event]:
    """The events of an audio or video file, as fast as they can be had."""
    from streamer.audio.files import AudioFile

    settings = settings or Settings(estimates=False)
    with AudioFile(Path(path)) as file:
        if settings.whole:
            check_whole_length(file.duration or 0)
        analyzer = Analyzer(
            file.rate, file.channels, engine=engine, settings=settings, source=file.name
        )
        for block in file.blocks():
            yield from analyzer.feed(block)
        yield from analyzer.end()
