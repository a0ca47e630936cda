"""The core: samples in, events out."""

import dataclasses
import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from streamer import __version__
from streamer.analysis.alerts import Alerts
from streamer.analysis.attribution import Attribution, new_labels, new_voices
from streamer.analysis.backlog import Backlog, Helpers, Later, Pending
from streamer.analysis.channels import ChannelTracker
from streamer.analysis.engine import Engine, default_engine
from streamer.analysis.given_spans import GivenSpans
from streamer.analysis.observers import Observer, Recoveries, Totals
from streamer.analysis.settings import Settings
from streamer.analysis.stages import LevelMeter, Stage
from streamer.analysis.summary import Summariser
from streamer.analysis.utterances import Utterances
from streamer.audio.bleed import BleedDetector
from streamer.audio.conditioning import Conditioner
from streamer.audio.health import InputHealth, Origin
from streamer.audio.pcm import as_floats, shaped
from streamer.errors import AffectError
from streamer.protocol.controls import Transcribe
from streamer.protocol.events import (
    GIVEN_SEGMENTS,
    PASSING,
    Event,
    Gap,
    Notice,
    NoticeEnd,
    SessionStart,
)
from streamer.segments.spans import Span
from streamer.support.timebase import RATE, Floats
from streamer.voice.speakers.turns import Voices
from streamer.voice.vad.detector import RENEWAL_STEPS, STEP
from streamer.voice.vad.segmenter import Step
from streamer.words.transcript import Transcriber

_PIECE_SECONDS = 10
_WORKS_PER_HELPER = 6
_SETTLE_SECONDS = 56  # of silence, after which more of it changes nothing, not even the VAD's gain
_GRID_SECONDS = RENEWAL_STEPS * STEP // RATE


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
        origin: What kind of source it is, which decides the advice in warnings.
        stages: Each is called once for every channel, and gives a further `Stage`.
        observers: Further observers.
        transcriber: Where words come from. By default the engine's recogniser is waited for.
        voices: What a first pass over the same audio found of each channel's people.
        tags: Names and values that go with the session into every table.
        spans: Score these, in place of what the VAD finds.
        helpers: Threads on which to measure utterances, whose events then come some calls later.

    Attributes:
        signals: If set to a list, it is given the position and the (frames, channels) 16 kHz
            audio of all that is analysed. Its owner empties it.
    """

    def __init__(
        self,
        rate: int = RATE,
        channels: int = 1,
        *,
        engine: Engine | None = None,
        settings: Settings | None = None,
        source: str = "python",
        origin: Origin = "stream",
        stages: Sequence[Callable[[], Stage]] = (),
        observers: Sequence[Observer] = (),
        transcriber: Transcriber | None = None,
        voices: dict[int, Voices] | None = None,
        tags: dict[str, str] | None = None,
        spans: Sequence[Span] | None = None,
        helpers: Helpers | None = None,
    ) -> None:
        engine = engine or default_engine()
        settings = engine.completed(settings or Settings())
        self._conditioner = Conditioner(rate, channels, settings.channel, settings.split_channels)
        self._health = InputHealth(rate, channels, origin)
        has_words = bool(engine.words.recognizer) and not settings.private
        if has_words:
            engine.load_text()
            transcriber = transcriber or engine.transcriber(running_words=settings.estimates)
        transcriber = transcriber if has_words else None
        self._utterances = Utterances(source, engine, settings, transcriber, helpers)
        self._backlog = Backlog(_WORKS_PER_HELPER * helpers.threads if helpers else 0)
        stages = [LevelMeter, *stages] if settings.levels else stages
        analysed, labels = self._conditioner.channels, new_labels()
        self._voices = voices or (
            new_voices(engine, settings, analysed) if settings.speakers else {}
        )
        person = next(iter(engine.people), None) if len(analysed) == 1 else None
        people = {c: Attribution(engine, labels, self._voices.get(c), person) for c in analysed}
        self._given = None if spans is None else GivenSpans(spans, self._utterances, people)
        self._trackers = [
            ChannelTracker(
                channel, engine, settings, self._utterances, own, [new() for new in stages]
            )
            for channel, own in people.items()
            if not self._given
        ]
        self._bleed = BleedDetector(len(analysed)) if len(analysed) > 1 else None
        rules = engine.rules(settings, any_speaker=spans is not None)
        self._observers = [
            *observers,
            *[Alerts(rules)] * bool(rules),
            Recoveries(),
            Summariser(settings.speakers, running=settings.levels),
            Totals(),
        ]
        self._gap: Gap | None = None
        self._rate, self._channels = rate, channels
        self._frames = self._analysed = self._seq = 0
        self._ended = False
        self.signals: list[tuple[int, Floats]] | None = None
        self.session = secrets.token_hex(8)
        lexicon = engine.words.lexicon if not settings.private else None
        has_text = has_words or (not settings.private and any(s.text for s in spans or ()))
        self.header = SessionStart(
            source=source,
            version=__version__,
            rate=rate,
            channels=channels,
            models=engine.names(with_text=has_text, with_speakers=bool(self._voices))
            | ({} if spans is None else {"vad": GIVEN_SEGMENTS}),
            recognizer=engine.words.recognizer_name if has_words else None,
            lexicon=lexicon.description if lexicon else None,
            settings=dataclasses.asdict(settings),
            tags=tags or {},
        )

    @property
    def position(self) -> float:
        """Seconds of audio so far, gaps included."""
        return self._frames / self._rate

    @property
    def channels(self) -> list[int]:
        """The `channel` of each signal that is analysed."""
        return self._conditioner.channels

    @property
    def hearing_speech(self) -> bool:
        return self._utterances.any_open

    @property
    def slack(self) -> float:
        """Seconds of further audio before which no utterance can close."""
        return min((tracker.slack for tracker in self._trackers), default=0) / RATE

    def thin(self, seconds: float) -> None:
        """Under load, keep estimates this far apart; 0 undoes it. No lasting event changes."""
        self._utterances.spacing = seconds

    @property
    def awaiting_words(self) -> list[int]:
        """The utterances that are closed, and go out once their words are in."""
        return self._utterances.awaiting_words

    def feed(self, samples: ArrayLike) -> list[Event]:
        """Analyse floats from -1 to 1, or int16, shaped (frames,) or (frames, channels)."""
        self._check_running()
        audio = shaped(samples, self._channels)
        events: list[Pending] = [*self._end_gap(), *self._utterances.collect()]
        for start in range(0, len(audio), _PIECE_SECONDS * self._rate):
            piece, faults = self._health.check(
                as_floats(audio[start : start + _PIECE_SECONDS * self._rate])
            )
            events += [Notice(code=code, message=message) for code, message in faults]
            events += [NoticeEnd(code=code) for code in self._health.over]
            self._frames += len(piece)
            events += self._analyse(self._conditioner.push(piece))
        return self.emit(*events)

    def flush(self) -> list[Event]:
        """Close the open utterance. The stream may go on afterwards."""
        if self._ended:
            return []
        events = [*self._end_gap(), *self._analyse(self._conditioner.drain())]
        for each in [self._given] if self._given else self._trackers:
            events += each.flush()
        return self.emit(*self._backlog.take(events, wait=True))

    def end(self, reason: str = "finished") -> list[Event]:
        """Flush, and close the session. No event follows these."""
        events = self.flush() + self.poll()
        for number in self.awaiting_words:
            events += self.give_up(
                number, "The recogniser did not finish before the session ended."
            )
        return events + self.abort(reason)

    def abort(self, reason: str) -> list[Event]:
        """Close the session without any more analysis."""
        if self._ended:
            return []
        self._ended = True
        return self._numbered(
            [event for each in self._observers for event in each.finish(self.position, reason)]
        )

    def skip(
        self, frames: int, code: str = "lost", message: str = "Audio was lost."
    ) -> list[Event]:
        """Advance the clock over lost audio. Its `gap` event comes once the audio goes on.

        It counts as silence, so that a recording with silence in its place gives the same events.
        """
        self._check_running()
        if frames < 0:
            raise AffectError("The clock cannot go back: skip 0 frames or more.", "usage")
        events: list[Pending] = [*self._end_gap()] if self._gap and self._gap.code != code else []
        self._gap = self._gap or Gap(
            code=code, message=message, start=round(self.position, 3), end=0
        )
        self._frames += frames
        grid = _GRID_SECONDS * self._rate
        jumped = max(0, frames - _SETTLE_SECONDS * self._rate) // grid * grid * (not self._given)
        for left in range(frames - jumped, 0, -grid):
            silence = np.zeros((min(left, grid), self._channels), np.float32)
            heard = self._analyse(self._conditioner.push(silence))
            events += [
                event for event in heard if isinstance(event, Later) or event.type not in PASSING
            ]
        self._analysed += jumped // self._rate * RATE
        for tracker in self._trackers:
            tracker.skipped += jumped // self._rate
        return self.emit(*events)

    def transcript(
        self, text: str, id: int | None = None, words: Iterable[Any] | None = None
    ) -> list[Event]:
        """Say what was said in utterance `id`, by default in the latest.

        If it has gone out already, this gives an `utterance.update`. `words` are mappings or
        objects with `word`, `start` and `end` in seconds of the stream, and perhaps `confidence`.
        """
        self._check_running()
        fields = {"text": text, "id": id, "words": None if words is None else list(words)}
        try:
            given = msgspec.convert(fields, Transcribe, from_attributes=True)
        except msgspec.ValidationError as error:
            raise AffectError(f"The transcript is wrong: {error}.", "bad_message") from error
        return self.emit(*self._utterances.transcribe(given))

    def poll(self) -> list[Event]:
        """The utterances whose words came in since the last call."""
        return [] if self._ended else self.emit(*self._utterances.collect())

    def give_up(self, id: int, cause: str) -> list[Event]:
        """Stop waiting for an utterance's words."""
        return self.emit(*self._utterances.give_up(id, cause))

    def emit(self, *events: Pending) -> list[Event]:
        """Make events part of this session. The first call also gives `session.start`."""
        self._check_running()
        observed = []
        for event in self._backlog.take(events):
            observed.append(event)
            for observer in self._observers:
                observed += observer.observe(event)
        return self._numbered(observed)

    def _numbered(self, events: list[Event]) -> list[Event]:
        events = events if self._seq else [self.header, *events]
        for event in events:
            event.session = self.session
            if hasattr(event, "seq"):
                event.seq = self._seq
                self._seq += 1
        return events

    def _check_running(self) -> None:
        if self._ended:
            raise AffectError("The session has ended. Make a new Analyzer.", "ended")

    def _end_gap(self) -> list[Event]:
        if not self._gap:
            return []
        gap, self._gap = self._gap, None
        gap.end = round(self.position, 3)
        return [gap]

    def _analyse(self, signals: Floats) -> list[Pending]:
        if not len(signals):
            return []
        if self.signals is not None:
            self.signals.append((self._analysed, signals))
        self._analysed += len(signals)
        if self._given:
            return self._given.push(signals)
        leaks = self._bleed.push(signals).T.tolist() if self._bleed else [[]]
        heard = [
            tracker.hear(signal, own)
            for tracker, signal, own in zip(self._trackers, signals.T, leaks, strict=True)
        ]
        return self._follow(heard)

    def _follow(self, heard: list[Iterable[Step]]) -> list[Pending]:
        events = []
        for steps in zip(*heard, strict=True):  # the channels in step, so that ids follow time
            for tracker, step in zip(self._trackers, steps, strict=True):
                events += tracker.step(step)
        for tracker in self._trackers:
            tracker.catch_up()
        return events
