"""Making events of measured speech, and joining them with their words."""

from typing import Any, TypeVar

import msgspec

from streamer.protocol.events import Estimate, Event, Notice, Scored, Utterance, UtteranceUpdate
from streamer.scoring.scorer import UNSCORED, Scorer
from streamer.support.timebase import Floats
from streamer.voice.features import prosody
from streamer.voice.features.speech import Speech
from streamer.words.transcript import Transcriber, Transcript

Kind = TypeVar("Kind", bound=Scored)


class Utterances:
    """The utterances of one stream, over all its speakers."""

    def __init__(
        self, source: str, scorer: Scorer, transcriber: Transcriber | None, private: bool
    ) -> None:
        self._source = source
        self._scorer = scorer
        self._transcriber = transcriber
        self._private = private
        self._partial_text: dict[int, str] = {}
        self._awaiting: dict[int, tuple[dict[str, Any], Floats | None]] = {}
        self.count = self.open_count = 0
        self.seconds = 0.0

    @property
    def awaiting_words(self) -> bool:
        return bool(self._awaiting)

    def open(self) -> int:
        self.count += 1
        self.open_count += 1
        return self.count - 1

    def hear(self, number: int, samples: Floats) -> None:
        if self._transcriber:
            self._transcriber.feed(number, samples)

    def estimate(
        self, number: int, channel: int, span: tuple[float, float], speech: Speech
    ) -> Estimate:
        fields, raw = self._measure(number, channel, span, speech)
        estimate = self._scored(Estimate, fields, raw, None)
        estimate.text = None if self._private else self._partial_text.get(number)
        return estimate

    def close(
        self, number: int, channel: int, span: tuple[float, float], speech: Speech
    ) -> list[Event]:
        self.open_count -= 1
        self.seconds += span[1] - span[0]
        if not self._transcriber:
            return [self._scored(Utterance, *self._measure(number, channel, span, speech), None)]
        self._transcriber.finish(number)  # first, so that it works while the voice is scored
        self._awaiting[number] = self._measure(number, channel, span, speech)
        events = self.collect(number)
        if number in self._awaiting:
            events.append(self._scored(Utterance, *self._awaiting[number], None))
        return events

    def collect(self, closing: int | None = None) -> list[Event]:
        """Events for the words that have come in."""
        transcripts = self._transcriber.collect(closing) if self._transcriber else []
        return [event for transcript in transcripts for event in self._join(transcript, closing)]

    def abandon(self) -> list[Event]:
        """Stop waiting for words."""
        failure = "The recogniser did not finish before the session ended."
        return [
            event
            for number in list(self._awaiting)
            for event in self._join(Transcript(id=number, failure=failure), None)
        ]

    def _join(self, transcript: Transcript, closing: int | None) -> list[Event]:
        if not transcript.final:
            self._partial_text[transcript.id] = transcript.text
            return []
        self._partial_text.pop(transcript.id, None)
        kind = Utterance if transcript.id == closing else UtteranceUpdate
        events: list[Event] = [self._scored(kind, *self._awaiting.pop(transcript.id), transcript)]
        if transcript.failure:
            events.append(Notice(code="recognizer_failed", message=transcript.failure))
        return events

    def _measure(
        self, number: int, channel: int, span: tuple[float, float], speech: Speech
    ) -> tuple[dict[str, Any], Floats | None]:
        summary = prosody.summarise(speech)
        fields = {
            "id": number,
            "source": self._source,
            "channel": channel,
            "start": round(span[0], 3),
            "end": round(span[1], 3),
            "prosody": summary,
            "quality": prosody.quality_flags(speech, summary),
        }
        return fields, self._scorer.model.features.extract(speech) if speech.peaks.largest else None

    def _scored(
        self,
        kind: type[Kind],
        fields: dict[str, Any],
        raw: Floats | None,
        transcript: Transcript | None,
    ) -> Kind:
        event = kind(**fields, **(UNSCORED if raw is None else self._scorer.score(raw, transcript)))
        if transcript is None:
            event.words_status = "pending" if self._transcriber else "none"
        elif transcript.failure:
            event.words_status = "failed"
        elif self._private:
            # The words' own scores go too: those of a short utterance can give it away.
            event.words_status = "private"
        else:
            event.words_status, event.text = "final", transcript.text
            event.text_scores = transcript.scores
            event.words = [
                msgspec.structs.replace(
                    word,
                    start=min(event.end, round(event.start + word.start, 3)),
                    end=min(event.end, round(event.start + word.end, 3)),
                )
                for word in transcript.words
            ]
        return event
