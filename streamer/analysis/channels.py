"""Following one channel's signal: from its segmenter's steps to utterances and estimates."""

from collections.abc import Iterable

import numpy as np

from streamer.analysis.attribution import Attribution, Foreground
from streamer.analysis.backlog import Pending
from streamer.analysis.engine import Engine
from streamer.analysis.laughter import LaughFinder
from streamer.analysis.record import UtteranceRecord
from streamer.analysis.settings import Settings
from streamer.analysis.stages import Heard, Stage
from streamer.analysis.utterances import Utterances
from streamer.audio.conditioning import OffsetFilter
from streamer.protocol.events import Event, SpeechStart
from streamer.support.timebase import RATE, Floats
from streamer.voice.speakers.turns import TurnSegmenter
from streamer.voice.vad.detector import SpeechDetector
from streamer.voice.vad.segmenter import (
    PRE_ROLL,
    Boundary,
    Opened,
    Segmenter,
    Step,
    VadSegmenter,
    WholeSegmenter,
)

_ESTIMATE_EVERY = RATE // 2
_MIN_FEED = RATE // 10  # smaller pieces cost more in calls than in arithmetic


class ChannelTracker:
    """Positions count the samples heard; `skipped` seconds lie between them and stream time."""

    def __init__(
        self,
        channel: int,
        engine: Engine,
        settings: Settings,
        utterances: Utterances,
        attribution: Attribution,
        stages: list[Stage],
    ) -> None:
        self.skipped = 0.0
        self._channel = channel
        self._segmenter: Segmenter = (
            WholeSegmenter()
            if settings.whole
            else VadSegmenter(
                SpeechDetector(engine.vad), settings.min_pause, settings.max_utterance
            )
        )
        self._turns = None
        if voices := attribution.voices:
            prompt = voices.remembered is None and not settings.whole
            self._segmenter = self._turns = TurnSegmenter(self._segmenter, voices, prompt=prompt)
        self._attribution, self._foreground = attribution, Foreground(engine.bundled_speaker_model)
        self._laughs = LaughFinder(engine, attribution.speaker_of)
        self._stages = [*stages, self._laughs]
        self._utterances = utterances
        self._estimates = settings.estimates and not settings.whole
        self._offset = OffsetFilter()
        self._audio = np.zeros(0, np.float32)
        self._audio_start = 0
        self._last = Step(0, 0, [], 0)
        self._open: UtteranceRecord | None = None
        self._fed = self._next_estimate = self._estimated = self._last_estimate = 0

    @property
    def slack(self) -> int:
        """Samples that can come before an utterance may close."""
        unjudged = self._audio_start + len(self._audio) - self._last.position
        return max(0, self._last.slack - unjudged)

    def hear(self, samples: Floats, leaks: Iterable[bool]) -> Iterable[Step]:
        """Take in audio. Each step that comes back must then be given to `step`."""
        samples = self._offset.push(samples)
        needed = self._fed if self._open and not self._turns else self._segmenter.earliest_needed
        steps = self._segmenter.push(samples, leaks)
        spent = max(0, needed - self._audio_start)
        self._audio = np.concatenate((self._audio[spent:], samples))
        self._audio_start += spent
        return steps

    def step(self, step: Step) -> list[Pending]:
        before, self._last = self._last.position, step
        events = self._apply(step.boundaries) if step.boundaries else []
        if self._open and step.pausing:
            self._feed(self._open, step.settled)
            self._utterances.prepare(self._open)
        if self._open and self._estimates and step.position >= self._next_estimate:
            events += self._estimate(self._open, step)
        samples, at = self._between(before, step.position), self._seconds(step.position)
        heard = Heard(self._channel, at, samples, step.level, self._open, step.is_leak)
        for stage in self._stages:
            events += stage.hear(heard)
        return events

    def catch_up(self) -> None:
        """Measure the open utterance so far, so that closing it has little left to do."""
        if self._open and self._last.settled - self._fed >= _MIN_FEED:
            self._feed(self._open, self._last.settled)

    def flush(self) -> list[Pending]:
        boundaries = self._segmenter.close(self._audio_start + len(self._audio))
        return [*self._laughs.flush(self._channel), *self._apply(boundaries)]

    def _seconds(self, position: int) -> float:
        return round(self.skipped + position / RATE, 3)

    def _between(self, start: int, end: int) -> Floats:
        return self._audio[start - self._audio_start : end - self._audio_start]

    def _apply(self, boundaries: list[Boundary]) -> list[Pending]:
        events: list[Pending] = []
        for boundary in boundaries:
            if isinstance(boundary, Opened):
                self._fed = self._estimated = boundary.start
                self._next_estimate = boundary.start + PRE_ROLL + _ESTIMATE_EVERY
                start, whole = self._seconds(boundary.start), self._segmenter.includes_silence
                self._open = self._utterances.open(self._channel, start, whole=whole)
                events.append(SpeechStart(id=self._open.id, start=start, channel=self._channel))
            elif closing := self._open:
                self._open = None
                self._feed(closing, boundary.end)
                if boundary.end < self._fed:
                    self._utterances.shorten(closing, closing.length - (self._fed - boundary.end))
                    self._fed = boundary.end
                closing.end = self._seconds(self._fed)
                self._attribute(closing)
                events += self._utterances.close(closing, self._foreground)
                if self._turns:
                    events += self._utterances.relabel(self._channel, self._attribution)
        return events

    def _feed(self, record: UtteranceRecord, until: int) -> None:
        if until > self._fed:
            self._utterances.extend(record, self._between(self._fed, until).copy())
            self._fed = until

    def _estimate(self, record: UtteranceRecord, step: Step) -> list[Event]:
        overdue = (step.position - self._next_estimate) % _ESTIMATE_EVERY
        self._next_estimate = step.position + _ESTIMATE_EVERY - overdue
        if step.position - self._last_estimate < self._utterances.spacing * RATE:
            return []
        self._feed(record, step.settled)
        if self._fed - self._estimated < _MIN_FEED:
            return []
        self._estimated, self._last_estimate = self._fed, step.position
        self._attribute(record)
        return [self._utterances.estimate(record)]

    def _attribute(self, record: UtteranceRecord) -> None:
        if self._turns:
            record.embedding = self._turns.voice(self._fed - record.length, self._fed)
        record.speaker = self._attribution.speaker(record.embedding)
