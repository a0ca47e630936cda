"""The prosody summary of an utterance, and reasons to doubt its scores."""

import numpy as np

from streamer.protocol.events import Prosody, QualityFlag
from streamer.support.timebase import RATE
from streamer.voice.features.hm import semitones
from streamer.voice.features.speech import Speech
from streamer.voice.frames.tracker import COLUMN

_SHORT_SECONDS = 1.0
_NOISY_DB = 9.0
_CLIPPED_SHARE = 0.01  # of samples near the peak; unclipped speech gets there only in passing
_VOICED = [COLUMN[name] for name in ("f0", "hnr", "jitter", "shimmer")]


def summarise(speech: Speech) -> Prosody:
    voiced = np.sort(speech.frames[speech.contour("f0") > 0][:, _VOICED], axis=0)
    power = np.sort(10 ** (speech.contour("energy") / 10))
    level, floor = 10 * np.log10([power.mean(), power[len(power) // 20]], dtype=float)
    pitch = hnr = jitter = shimmer = pitch_range = None
    if count := len(voiced):
        pitch, hnr, jitter, shimmer = map(round, voiced[count // 2].tolist(), (1, 1, 4, 4))
        low, high = semitones(voiced[[count // 10, count * 9 // 10], 0]).tolist()
        pitch_range = round(high - low, 1)
    return Prosody(
        pitch_hz=pitch,
        pitch_range_semitones=pitch_range,
        hnr_db=hnr,
        jitter=jitter,
        shimmer=shimmer,
        voiced_share=round(count / len(power), 2),
        level_db=round(float(level), 1),
        snr_db=round(float(level - floor), 1),
    )


def quality_flags(speech: Speech, prosody: Prosody) -> list[QualityFlag]:
    flags: list[QualityFlag] = []
    if speech.length < _SHORT_SECONDS * RATE:
        flags.append("short")
    if len(speech.peaks) > _CLIPPED_SHARE * speech.length:
        flags.append("clipped")
    if prosody.snr_db < _NOISY_DB:
        flags.append("noisy")
    return flags
