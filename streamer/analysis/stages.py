"""Stages take one channel's audio, and give events."""

import math
from typing import NamedTuple, Protocol

from streamer.analysis.record import UtteranceRecord
from streamer.protocol.events import Event, Level
from streamer.support.timebase import RATE, Floats
from streamer.voice.frames.spectral import SILENCE_DB

_LEVEL_EVERY = RATE // 10


class Heard(NamedTuple):
    """A step of 16 kHz audio that ends `at` seconds, its RMS level, and the open utterance."""

    channel: int
    at: float
    samples: Floats
    level: float
    utterance: UtteranceRecord | None
    is_leak: bool  # of another channel's speaker


class Stage(Protocol):
    """Each channel has its own. The steps are the same however the audio was cut into chunks."""

    def hear(self, heard: Heard) -> list[Event]: ...


class LevelMeter:
    def __init__(self) -> None:
        self._loudest = 0.0
        self._due = _LEVEL_EVERY

    def hear(self, heard: Heard) -> list[Event]:
        self._loudest = max(self._loudest, heard.level)
        self._due -= len(heard.samples)
        if self._due > 0:
            return []
        loudest, self._loudest, self._due = (
            self._loudest,
            0.0,
            self._due % _LEVEL_EVERY or _LEVEL_EVERY,
        )
        speech = heard.utterance and heard.utterance.speech
        recent = speech.contour("f0")[-10:].tolist() if speech else []
        return [
            Level(
                at=heard.at,
                channel=heard.channel,
                level_db=round(max(SILENCE_DB, 20 * math.log10(loudest + 1e-12)), 1),
                pitch_hz=next((round(pitch, 1) for pitch in reversed(recent) if pitch), None),
                speech=heard.utterance is not None,
            )
        ]
