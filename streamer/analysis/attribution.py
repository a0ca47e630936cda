"""Who is speaking on a channel: a label, a profile's name, or someone in the background."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from streamer.analysis.engine import Engine
from streamer.analysis.record import UtteranceRecord
from streamer.analysis.settings import Settings
from streamer.errors import AffectError
from streamer.scoring.profile import Profile
from streamer.support.timebase import RATE, Floats
from streamer.voice.speakers.clusters import VoiceClusters, pair_up
from streamer.voice.speakers.embedding import SpeakerModel
from streamer.voice.speakers.turns import Voices

_FAR_BELOW_DB = 13.0
_COMPARED = 3 * RATE  # samples of an utterance
_BLOCK = RATE // 10
_MAIN_SAMPLES = 3  # utterances
_LEVEL_MEMORY = 60.0  # seconds of speech


def new_labels() -> Iterator[str]:
    return (f"S{number}" for number in itertools.count(1))


def new_voices(engine: Engine, settings: Settings, channels: list[int]) -> dict[int, Voices]:
    model, count = (
        engine.speaker_model(),
        None if settings.speakers == "auto" else settings.speakers,
    )
    return {channel: Voices(model, VoiceClusters(count, model.limits)) for channel in channels}


def _voiceprint(profile: Profile, model: SpeakerModel) -> list[float]:
    if model.identity not in profile.voiceprints:
        raise AffectError(
            f"The profile of {profile.name} has no voiceprint for the speaker model in use. "
            "Give --speaker-model bundled, or run `affect calibrate` again.",
            "bad_profile",
        )
    return profile.voiceprints[model.identity]


class Attribution:
    """Without `voices`, the channel is one speaker: the `person`, if there is one."""

    def __init__(
        self, engine: Engine, labels: Iterator[str], voices: Voices | None, person: str | None
    ) -> None:
        self.voices = voices
        self._labels = (label for label in labels if label not in engine.people)
        self._only = None if voices else person or next(self._labels)
        self._given: dict[int, str] = {}
        self._prints: dict[str, list[float]] = {}
        self._corrected = 0
        if voices:
            self._prints = {
                name: _voiceprint(each, voices.model) for name, each in engine.people.items()
            }

    def speaker(self, embedding: Floats | None) -> str | None:
        """None while too little has been heard to say."""
        if not self.voices or embedding is None or not self.voices.clusters.means:
            return self._only
        number = self.voices.clusters.nearest(embedding)
        if name := self._names(self.voices).get(number):
            return name
        if number not in self._given:
            self._given[number] = next(self._labels)
        return self._given[number]

    def speaker_of(self, samples: Floats) -> str | None:
        return self.speaker(self.voices.model.voiceprint(samples) if self.voices else None)

    def corrections(self, earlier: Iterable[UtteranceRecord]) -> Iterator[UtteranceRecord]:
        """Those of these utterances that later evidence gives to another, as it does so."""
        if self.voices and self._corrected != self.voices.clusters.version:
            self._corrected = self.voices.clusters.version
            for record in earlier:
                if (speaker := self.speaker(record.embedding)) not in (None, record.speaker):
                    record.speaker = speaker
                    yield record

    def _names(self, voices: Voices) -> dict[int, str]:
        if not self._prints:
            return {}
        numbers, names = list(voices.clusters.means), list(self._prints)
        likeness = (
            np.array(list(voices.clusters.means.values())) @ np.array(list(self._prints.values())).T
        )
        all_known = voices.clusters.count == len(names)
        pairs = pair_up(likeness, -1 if all_known else voices.clusters.limits.alike)
        for row in np.flatnonzero(likeness.max(axis=1) >= voices.clusters.limits.alike).tolist():
            pairs.setdefault(row, int(likeness[row].argmax()))  # someone in a second mood
        return {numbers[row]: names[column] for row, column in pairs.items()}


class Foreground:
    """Finds a voice far below the main one. The main speaker talking softly is not one."""

    def __init__(self, model: SpeakerModel) -> None:
        self._model = model
        self._level = self._seconds = 0.0
        self._main: deque[Floats] = deque(maxlen=_MAIN_SAMPLES)
        self._main_print: Floats | None = None

    def is_background(self, level_db: float, audio: Floats) -> bool:
        """Voices are only compared where the level raises the question."""
        if self._seconds > 1 and level_db < self._level - _FAR_BELOW_DB:
            if self._main_print is None:
                self._main_print = self._model.voiceprint(np.concatenate(self._main))
            likeness = self._model.voiceprint(_loud_part(audio)) @ self._main_print
            if likeness < self._model.limits.alike:
                return True
        seconds = len(audio) / RATE
        self._seconds = min(self._seconds + seconds, max(seconds, _LEVEL_MEMORY))
        self._level += (level_db - self._level) * seconds / self._seconds
        if seconds > 1 or not self._main:
            self._main.append(_loud_part(audio))
            self._main_print = None
        return False


def _loud_part(audio: Floats) -> Floats:
    """Some of it, without the stretches where only the background is heard."""
    blocks = np.resize(audio, (max(1, len(audio) // _BLOCK), _BLOCK))
    power = np.square(blocks).mean(axis=1)
    return blocks[power >= power.mean() / 10].ravel()[:_COMPARED].copy()
