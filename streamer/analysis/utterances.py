"""The utterances of one stream: measuring them, joining their words, and making their events."""

import itertools
from collections import deque
from typing import Literal, TypeVar

from msgspec.structs import asdict, replace

from streamer.analysis.attribution import Attribution, Foreground
from streamer.analysis.backlog import Helpers, Later, Pending
from streamer.analysis.engine import Engine
from streamer.analysis.laughter import sounds_in
from streamer.analysis.record import UtteranceRecord, Voice
from streamer.analysis.settings import Settings
from streamer.errors import AffectError
from streamer.protocol.controls import Transcribe
from streamer.protocol.events import (
    Estimate,
    Event,
    Notice,
    Scored,
    Utterance,
    UtteranceUpdate,
    WordsStatus,
)
from streamer.scoring.scorer import Scores
from streamer.support.timebase import Floats
from streamer.voice.features import prosody
from streamer.voice.features.encoder import BLOCK
from streamer.voice.features.speech import Speech
from streamer.words.given import given_words, timed
from streamer.words.transcript import Request, Transcriber, Transcript

Kind = TypeVar("Kind", bound=Scored)

REVISABLE = 1000  # the latest utterances, whose features are kept for a better transcript
_RELABELLED = 200  # the latest utterances, whose speaker is corrected
_NOT_ENGLISH = "The speech is not clear English, so its words are left out. Check --language."


class Utterances:
    """An utterance is open, then closed and perhaps waiting for its words, then published."""

    def __init__(
        self,
        source: str,
        engine: Engine,
        settings: Settings,
        transcriber: Transcriber | None,
        helpers: Helpers | None = None,
    ) -> None:
        self.spacing = 0.0  # seconds between estimates, under load
        in_step = settings.estimates or (transcriber and transcriber.listens_along)
        self._helpers = None if in_step else helpers
        self._source = source
        self._engine = engine
        self._settings = settings
        self._transcriber = transcriber
        self._unpublished: dict[int, UtteranceRecord] = {}
        self._published: deque[UtteranceRecord] = deque(maxlen=REVISABLE)
        self._count = 0
        self._told_of_language = False

    @property
    def is_thinned(self) -> bool:
        return self.spacing > 0

    @property
    def any_open(self) -> bool:
        return any(not record.closed for record in self._unpublished.values())

    @property
    def awaiting_words(self) -> list[int]:
        return [record.id for record in self._unpublished.values() if record.closed]

    def open(
        self, channel: int, start: float, *, whole: bool, text: str | None = None
    ) -> UtteranceRecord:
        speech = None if whole else self._engine.model.features.begin(self._engine.encoder)
        record = UtteranceRecord(self._count, channel, start, start, speech)
        if text and not self._settings.private:
            record.said = self._engine.text.rate(text, given_words(Transcribe(text), start))
        self._unpublished[record.id] = record
        self._count += 1
        return record

    def extend(self, record: UtteranceRecord, samples: Floats) -> None:
        record.extend(samples)
        is_watched = (self._settings.estimates or self._settings.levels) and not self.is_thinned
        if not self._helpers:
            record.catch_up(1 if is_watched else BLOCK - (record.speech or record).length % BLOCK)
        words = self._transcriber
        # Beside a second pass, the running words are only for estimates.
        if words and words.listens_along and not (words.hears_whole and self.is_thinned):
            words.submit(Request("hear", record.id, samples))

    def shorten(self, record: UtteranceRecord, length: int) -> None:
        """It has turned out to end earlier than it was measured to."""
        kept = record.audio[:length]
        record.restart(self._engine.model.features.begin(self._engine.encoder))
        if self._transcriber and not self._transcriber.hears_whole:
            self._transcriber.submit(Request("forget", record.id, kept[:0]))
            self.extend(record, kept)
        else:
            record.extend(kept)

    def prepare(self, record: UtteranceRecord) -> None:
        """The utterance may be over: let the recogniser begin."""
        if self._transcriber and self._transcriber.works_ahead and not self.is_thinned:
            self._ask("prepare", record)

    def estimate(self, record: UtteranceRecord) -> Estimate:
        self._measure(record)
        return self._event(Estimate, record)

    def close(self, record: UtteranceRecord, foreground: Foreground | None) -> list[Pending]:
        if not self._helpers:
            return [*self._conclude(record, self._finish(record), foreground)]
        work = self._helpers.pool.submit(self._finish, record)
        return [Later(work, lambda: self._conclude(record, work.result(), foreground))]

    def relabel(self, channel: int, attribution: Attribution) -> list[Event]:
        """Updates for the latest utterances whose speaker has changed."""
        latest = itertools.islice(reversed(self._published), _RELABELLED)
        earlier = (r for r in (*latest, *self._unpublished.values()) if r.channel == channel)
        changed = sorted(attribution.corrections(earlier), key=lambda record: record.id)
        return [self._event(UtteranceUpdate, record) for record in changed if record.published]

    def collect(self) -> list[Event]:
        """The utterances whose words have come in."""
        transcripts = self._transcriber.collect() if self._transcriber else []
        return [event for transcript in transcripts for event in self._join(transcript)]

    def give_up(self, number: int, cause: str) -> list[Event]:
        """Publish an utterance without the words that it waits for."""
        return self._join(Transcript(id=number, failure=cause))

    def transcribe(self, given: Transcribe) -> list[Event]:
        """Take a user's transcript in place of the recogniser's."""
        if self._settings.private:
            raise AffectError("A private session takes no words.", "bad_message")
        number = self._count - 1 if given.id is None else given.id
        record = self._unpublished.get(number) or next(
            (each for each in reversed(self._published) if each.id == number), None
        )
        if record is None:
            raise AffectError(
                f"No such utterance has begun, or it is not among the last {REVISABLE}.",
                "bad_message",
            )
        record.said = self._engine.text.rate(given.text, given_words(given, record.start))
        record.words_failed = False
        if record.published:
            return [self._event(UtteranceUpdate, record)]
        return [self._publish(record)] if record.closed else []

    def _finish(self, record: UtteranceRecord) -> list[Event]:
        """The work that needs no other utterance, so that a helper can do it. Gives the laughs."""
        if record.speech:
            record.catch_up()
            record.speech.finish()
        speech = self._measure(record)
        if self._helpers and not record.said:
            self._ask("prepare", record)
        return sounds_in(record, speech, self._engine) if speech.peaks.largest else []

    def _conclude(
        self, record: UtteranceRecord, laughs: list[Event], foreground: Foreground | None
    ) -> list[Event]:
        record.closed, voice = True, record.voice
        if foreground and voice and voice.features is not None:
            is_far = foreground.is_background(voice.prosody.level_db, record.audio)
            record.flags += ["background"] * is_far
        self._ask("finish", record)
        if record.said or not self._transcriber:
            return [*laughs, self._publish(record)]
        events = laughs + self.collect()
        if self._settings.estimates and not (record.published or self.is_thinned):
            events.append(self._event(Estimate, record))
        return events

    def _ask(self, action: Literal["prepare", "finish"], record: UtteranceRecord) -> None:
        if self._transcriber:
            wanted = self._transcriber.hears_whole and not record.said
            samples = record.audio if wanted else record.audio[:0]
            self._transcriber.submit(Request(action, record.id, samples))

    def _join(self, transcript: Transcript) -> list[Event]:
        record = self._unpublished.get(transcript.id)
        if record is None:  # it was given up, or a user's transcript came first
            return []
        if not transcript.final:
            record.running_text = transcript.text
            return []
        if transcript.failure:
            record.words_failed = True
            warning = Notice(code="recognizer_failed", message=transcript.failure)
            return [self._publish(record), warning]
        record.said = record.said or self._engine.text.rate(transcript.text, transcript.words)
        events: list[Event] = [self._publish(record)]
        if transcript.seems_foreign and not self._told_of_language:
            self._told_of_language = True
            events.append(Notice(code="not_english", message=_NOT_ENGLISH))
        return events

    def _measure(self, record: UtteranceRecord) -> Speech:
        record.catch_up()
        features, speech, raw = self._engine.model.features, record.speech, None
        if speech is None:
            raw, speech = features.extract_clip(record.audio, self._engine.encoder)
        elif speech.peaks.largest:
            raw = features.extract(speech)
        summary = prosody.summarise(speech)
        record.voice = Voice(
            raw if speech.peaks.largest else None, summary, prosody.quality_flags(speech, summary)
        )
        return speech

    def _publish(self, record: UtteranceRecord) -> Utterance:
        record.publish()
        self._published.append(self._unpublished.pop(record.id))
        return self._event(Utterance, record)

    def _event(self, kind: type[Kind], record: UtteranceRecord) -> Kind:
        voice, said = record.voice, record.said
        assert voice
        scores, is_mixed = Scores(), False
        if voice.features is not None:
            scores, is_mixed = self._engine.scorer_for(record.speaker).score(
                voice.features, said, record.laughter, is_short="short" in voice.quality
            )
        event = kind(
            id=record.id,
            source=self._source,
            channel=record.channel,
            start=record.start,
            end=record.end,
            prosody=voice.prosody,
            speaker=record.speaker,
            quality=voice.quality + record.flags + ["mixed"] * is_mixed,
            words_status=self._status(record),
            text=None if record.published else record.running_text,
            **asdict(scores),
        )
        if said:
            event.text, event.text_scores = said.text, said.scores
            event.words = [
                replace(word, start=_placed(word.start, record), end=_placed(word.end, record))
                for word in timed(said.words, record.end - record.start)
            ]
        return event

    def _status(self, record: UtteranceRecord) -> WordsStatus:
        if self._settings.private:
            return "private"
        if record.said:
            return "final"
        return "failed" if record.words_failed else "pending" if self._transcriber else "none"


def _placed(offset: float, record: UtteranceRecord) -> float:
    return min(record.end, round(record.start + max(0, offset), 3))
