"""Scoring the spans that a user gives, in place of those that the VAD finds."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from streamer.analysis.attribution import Attribution
from streamer.analysis.backlog import Pending
from streamer.analysis.utterances import Utterances
from streamer.audio.conditioning import OffsetFilter
from streamer.protocol.events import Marker, SpeechStart
from streamer.segments.spans import Span
from streamer.support.chunks import Chunks
from streamer.support.timebase import RATE, Floats


class GivenSpans:
    """Spans may overlap. One that names no channel is heard on the loudest."""

    def __init__(
        self, spans: Sequence[Span], utterances: Utterances, channels: dict[int, Attribution]
    ) -> None:
        self._waiting = deque(sorted(spans, key=lambda span: span.start))
        self._utterances, self._channels = utterances, channels
        self._filters = [OffsetFilter() for _ in channels]
        self._audio = Chunks([np.zeros((0, len(channels)), np.float32)])
        self._audio_start = self._position = 0

    def push(self, signals: Floats) -> list[Pending]:
        pairs = zip(self._filters, signals.T, strict=True)
        self._audio.append(np.column_stack([offset.push(signal) for offset, signal in pairs]))
        self._position += len(signals)
        events: list[Pending] = []
        while self._waiting and round(self._waiting[0].end * RATE) <= self._position:
            events += self._score(self._waiting.popleft())
        needed = round(self._waiting[0].start * RATE) if self._waiting else self._position
        if spent := min(needed, self._position) - self._audio_start:
            self._audio = Chunks([self._audio.joined()[spent:]])
            self._audio_start += spent
        return events

    def flush(self) -> list[Pending]:
        """Those that have begun end here."""
        events: list[Pending] = []
        while self._waiting and round(self._waiting[0].start * RATE) < self._position:
            events += self._score(self._waiting.popleft())
        return events

    def _score(self, span: Span) -> list[Pending]:
        start = round(span.start, 3)
        if span.is_marker:
            return [Marker(at=start, label=span.text or "marker")]
        first, last = (round(t * RATE) - self._audio_start for t in (span.start, span.end))
        audio, numbers = self._audio.joined()[first:last], list(self._channels)
        loudest = int(np.square(audio).sum(axis=0).argmax())
        column = numbers.index(span.channel) if span.channel in numbers else loudest
        channel, samples = numbers[column], audio[:, column].copy()
        record = self._utterances.open(channel, start, whole=False, text=span.text)
        self._utterances.extend(record, samples)
        record.speaker = span.speaker or self._channels[channel].speaker_of(samples)
        opened = SpeechStart(id=record.id, start=start, channel=channel)
        return [opened, *self._utterances.close(record, None)]
