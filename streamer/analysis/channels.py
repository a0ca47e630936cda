"""Following one speaker's signal: with the VAD, or as one whole utterance."""

import math
from dataclasses import dataclass

import numpy as np

from streamer.analysis.engine import Engine
from streamer.analysis.settings import MAX_WHOLE_SECONDS, Settings
from streamer.analysis.utterances import Utterances
from streamer.audio.conditioning import OffsetFilter
from streamer.errors import AffectError
from streamer.protocol.events import Event, Level, SpeechStart
from streamer.support.timebase import RATE, Floats
from streamer.voice.features.speech import Speech
from streamer.voice.frames.spectral import SILENCE_DB
from streamer.voice.vad.detector import SpeechDetector
from streamer.voice.vad.segmenter import PRE_ROLL, Closed, Opened, Segmenter

_ESTIMATE_EVERY = RATE // 2
_LEVEL_EVERY = RATE // 10
_MIN_FEED = RATE // 10  # smaller pieces cost more in calls than in arithmetic

Step = tuple[float, float]


@dataclass
class _OpenUtterance:
    number: int
    start: int
    speech: Speech
    next_estimate: int
    estimated_length: int = 0

    @property
    def fed(self) -> int:
        return self.start + self.speech.length


class Listener:
    """Positions count the samples heard; `skipped` seconds lie between them and stream time."""

    def __init__(
        self, channel: int, engine: Engine, settings: Settings, utterances: Utterances
    ) -> None:
        self._channel = channel
        self._engine = engine
        self._settings = settings
        self._utterances = utterances
        self._offset = OffsetFilter()
        self._detector = SpeechDetector(engine.vad)
        self._segmenter = Segmenter(settings.min_pause, settings.max_utterance)
        self._audio = np.zeros(0, np.float32)
        self._audio_start = 0
        self._open: _OpenUtterance | None = None
        self._loudest = 0.0
        self._next_level = _LEVEL_EVERY
        self.skipped = 0.0

    def hear(self, samples: Floats) -> list[Step]:
        """Take in audio. Each step that comes back must then be given to `step`."""
        samples = self._offset.push(samples)
        spent = max(
            0,
            (self._open.fed if self._open else self._segmenter.earliest_needed) - self._audio_start,
        )
        self._audio = np.concatenate((self._audio[spent:], samples))
        self._audio_start += spent
        return self._detector.push(samples)

    def step(self, probability: float, level: float) -> list[Event]:
        changes = self._segmenter.step(probability, level)
        events = self._apply(changes) if changes else []
        position = self._segmenter.position
        if self._open and self._settings.estimates and position >= self._open.next_estimate:
            events += self._estimate(self._open)
        if self._settings.levels:
            self._loudest = max(self._loudest, level)
            if position >= self._next_level:
                events.append(self._level())
        return events

    def catch_up(self) -> None:
        """Measure the open utterance so far, so that closing it has little left to do."""
        if self._open and self._segmenter.settled - self._open.fed >= _MIN_FEED:
            self._feed(self._open, self._segmenter.settled)

    def flush(self) -> list[Event]:
        return self._apply(self._segmenter.close(self._audio_start + len(self._audio)))

    def _seconds(self, position: int) -> float:
        return round(self.skipped + position / RATE, 3)

    def _span(self, utterance: _OpenUtterance) -> tuple[float, float]:
        return self._seconds(utterance.start), self._seconds(utterance.fed)

    def _apply(self, changes: list[Opened | Closed]) -> list[Event]:
        events: list[Event] = []
        for change in changes:
            if isinstance(change, Opened):
                first_estimate = change.start + PRE_ROLL + _ESTIMATE_EVERY
                number, speech = self._utterances.open(), Speech(self._engine.encoder)
                self._open = _OpenUtterance(number, change.start, speech, first_estimate)
                events.append(
                    SpeechStart(id=number, start=self._seconds(change.start), channel=self._channel)
                )
            elif closing := self._open:
                self._open = None
                self._feed(closing, change.end)
                closing.speech.finish()
                events += self._utterances.close(
                    closing.number, self._channel, self._span(closing), closing.speech
                )
        return events

    def _feed(self, utterance: _OpenUtterance, until: int) -> None:
        samples = self._audio[utterance.fed - self._audio_start : until - self._audio_start]
        if len(samples):
            self._utterances.hear(utterance.number, samples)
            utterance.speech.extend(samples)

    def _estimate(self, utterance: _OpenUtterance) -> list[Event]:
        position = self._segmenter.position
        utterance.next_estimate = (
            position + _ESTIMATE_EVERY - (position - utterance.next_estimate) % _ESTIMATE_EVERY
        )
        self._feed(utterance, self._segmenter.settled)
        if utterance.speech.length - utterance.estimated_length < _MIN_FEED:
            return []
        utterance.estimated_length = utterance.speech.length
        return [
            self._utterances.estimate(
                utterance.number, self._channel, self._span(utterance), utterance.speech
            )
        ]

    def _level(self) -> Level:
        self._next_level += _LEVEL_EVERY
        loudest, self._loudest = self._loudest, 0.0
        recent = self._open.speech.contour("f0")[-10:].tolist() if self._open else []
        return Level(
            at=self._seconds(self._segmenter.position),
            channel=self._channel,
            level_db=round(max(SILENCE_DB, 20 * math.log10(loudest + 1e-12)), 1),
            pitch_hz=next((round(pitch, 1) for pitch in reversed(recent) if pitch), None),
            speech=self._open is not None,
        )


class WholeListener:
    """Keeps all that it hears, and scores it as one utterance at each flush."""

    def __init__(
        self, channel: int, engine: Engine, settings: Settings, utterances: Utterances
    ) -> None:
        self._channel = channel
        self._engine = engine
        self._utterances = utterances
        self._offset = OffsetFilter()
        self._pieces: list[Floats] = []
        self._start = self._end = 0
        self.skipped = 0.0

    def hear(self, samples: Floats) -> list[Step]:
        check_whole_length((self._end + len(samples) - self._start) / RATE)
        self._end += len(samples)
        self._pieces.append(self._offset.push(samples))
        return []

    def step(self, probability: float, level: float) -> list[Event]:
        return []

    def catch_up(self) -> None:
        """The silence around the speech is only known at the end, so nothing is measured before."""

    def flush(self) -> list[Event]:
        if self._end == self._start:
            return []
        samples = np.concatenate(self._pieces)
        span = self.skipped + self._start / RATE, self.skipped + self._end / RATE
        self._pieces, self._start = [], self._end
        number = self._utterances.open()
        self._utterances.hear(number, samples)
        speech = Speech.of_clip(samples, self._engine.encoder)
        return [
            SpeechStart(id=number, start=round(span[0], 3), channel=self._channel),
            *self._utterances.close(number, self._channel, span, speech),
        ]


def check_whole_length(seconds: float) -> None:
    if seconds > MAX_WHOLE_SECONDS:
        raise AffectError(
            f"A whole may last {MAX_WHOLE_SECONDS} s at most. Let the VAD cut longer audio.",
            "too_long",
        )
