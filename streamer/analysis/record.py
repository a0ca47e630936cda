"""What is known of one utterance, from its first sound for as long as it can be revised."""

from dataclasses import dataclass, field

from streamer.protocol.events import Prosody, QualityFlag
from streamer.scoring.labels import NO_LAUGHTER, Laughter
from streamer.scoring.text import RatedText
from streamer.support.chunks import Chunks
from streamer.support.timebase import RATE, Floats
from streamer.voice.features.speech import Speech


@dataclass(frozen=True)
class Voice:
    """How it sounded. `features` is the model's raw vector, and None for digital silence."""

    features: Floats | None
    prosody: Prosody
    quality: list[QualityFlag]


@dataclass(eq=False)
class UtteranceRecord:
    """`start` and `end` are seconds of the stream.

    `speech` measures the audio as it comes; a whole clip has none, since it is first trimmed.
    Both it and the audio go once the utterance has been `published`.
    """

    id: int
    channel: int
    start: float
    end: float
    speech: Speech | None
    length: int = 0
    speaker: str | None = None
    embedding: Floats | None = None
    laughter: Laughter = NO_LAUGHTER
    flags: list[QualityFlag] = field(default_factory=list)
    voice: Voice | None = None
    running_text: str | None = None
    said: RatedText | None = None
    words_failed: bool = False
    closed: bool = False
    published: bool = False
    _audio: Chunks = field(default_factory=Chunks)
    _unmeasured: Chunks = field(default_factory=Chunks)

    @property
    def audio(self) -> Floats:
        return self._audio.joined()

    def extend(self, samples: Floats) -> None:
        self._audio.append(samples)
        self.length += len(samples)
        self.end = round(self.start + self.length / RATE, 3)
        self._unmeasured.append(samples)

    def catch_up(self, least: int = 1) -> None:
        """Measure what has come, if that is at least so many samples."""
        if self.speech and self.length - self.speech.length >= least:
            self.speech.extend(self._unmeasured.joined())
            self._unmeasured.clear()

    def restart(self, speech: Speech) -> None:
        self.speech, self.length, self._audio = speech, 0, Chunks()
        self._unmeasured.clear()

    def publish(self) -> None:
        self.published, self.speech, self._audio = True, None, Chunks()
        self._unmeasured.clear()
