"""Finding laughs: within utterances, and where the VAD hears no speech."""

from collections.abc import Callable

import numpy as np

from streamer.analysis.engine import Engine
from streamer.analysis.record import UtteranceRecord
from streamer.analysis.stages import Heard
from streamer.protocol.events import Event, Sound
from streamer.scoring.labels import Laughter
from streamer.support.timebase import RATE, Floats
from streamer.voice.features.encoder import encode_blocks
from streamer.voice.features.speech import Speech, speech_span
from streamer.voice.sounds import SHORTEST

_ABOVE_FLOOR = 5.0  # times the RMS of the background: 14 dB
_BELOW_SPEECH = 0.08  # of the recent loudest speech; breaths and rustling are fainter
_FLOOR_RISE, _SPEECH_FALL = 1.004, 0.998  # per step: 1 and 0.5 dB a second
_LEAST_RMS = 2e-4
_LEAST_LOUD = RATE // 6
_ENDING_QUIET = 2 * RATE // 5  # the gaps within a laugh are shorter
_MAY_BE_LAUGHTER = -1.5  # log-odds
_LONGEST = 6 * RATE


class LaughFinder:
    """A stage. Only a burst of sound is encoded, so silence and steady noise cost nothing.

    `who` gives the speaker of some samples.
    """

    def __init__(self, engine: Engine, who: Callable[[Floats], str | None]) -> None:
        self._engine, self._who = engine, who
        self._floor = self._speech = 0.0
        self._burst: list[Floats] = []
        self._start = 0.0
        self._length = self._loud = self._until_last_loud = 0

    def hear(self, heard: Heard) -> list[Event]:
        level = max(heard.level, _LEAST_RMS / _ABOVE_FLOOR)
        # A stream may begin with a laugh, so the floor starts no higher than a noisy room's.
        self._floor = min(level, self._floor * _FLOOR_RISE or 0.003)
        self._speech = max(self._speech * _SPEECH_FALL, level if heard.utterance else 0)
        if heard.utterance:
            self._until_last_loud = min(
                self._until_last_loud, round((heard.utterance.start - self._start) * RATE)
            )
            return self.flush(heard.channel)
        is_loud = (
            level > max(_ABOVE_FLOOR * self._floor, _BELOW_SPEECH * self._speech)
            and not heard.is_leak
        )
        if not self._burst:
            if not is_loud:
                return []
            self._start = heard.at - len(heard.samples) / RATE
        self._burst.append(heard.samples)
        self._length += len(heard.samples)
        if is_loud:
            self._loud, self._until_last_loud = self._loud + len(heard.samples), self._length
        if self._length >= _LONGEST:  # a lasting sound becomes the background
            self._floor = max(self._floor, level / _ABOVE_FLOOR)
        elif self._length - self._until_last_loud < _ENDING_QUIET:
            return []
        return self.flush(heard.channel)

    def flush(self, channel: int) -> list[Event]:
        burst, loud, length = self._burst, self._loud, self._until_last_loud
        self._burst, self._length, self._loud, self._until_last_loud = [], 0, 0, 0
        if loud < _LEAST_LOUD or length < SHORTEST:
            return []
        samples = np.concatenate(burst)[:length]
        found = self._engine.sounds.find(encode_blocks(self._engine.sound_encoder, samples))
        return [
            _laugh(self._start, span, channel, self._who(samples[slice(*span)]))
            for span in found.laughs
        ]


def sounds_in(record: UtteranceRecord, speech: Speech, engine: Engine) -> list[Event]:
    """Note laughter and overlap in a closed utterance, and give the laughs' events."""
    span = slice(0, None) if record.speech else speech_span(record.audio, 0)
    if speech.pool and engine.sound_encoder is engine.encoder:
        blocks = speech.pool.blocks
    else:
        blocks = encode_blocks(engine.sound_encoder, record.audio[span])
    found, length = engine.sounds.find(blocks), sum(each.length for each in blocks)
    laughed = sum(last - first for first, last in found.laughs) / length
    record.laughter = Laughter(laughed, found.doubt > _MAY_BE_LAUGHTER and len(blocks) <= 2)
    record.flags += ["overlap"] * (found.overlap and record.embedding is not None)
    start = record.start + span.start / RATE
    return [_laugh(start, each, record.channel, record.speaker) for each in found.laughs]


def _laugh(offset: float, span: tuple[int, int], channel: int, speaker: str | None) -> Sound:
    start, end = (round(offset + each / RATE, 3) for each in span)
    return Sound(kind="laughter", start=start, end=end, channel=channel, speaker=speaker)
