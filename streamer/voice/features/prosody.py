"""The prosody summary of an utterance, and reasons to doubt its scores."""

import numpy as np

from streamer.protocol.events import Prosody, QualityFlag
from streamer.support.compiling import compiled
from streamer.support.timebase import FRAME_RATE, RATE, Floats
from streamer.voice.features.hm import semitones
from streamer.voice.features.speech import Speech
from streamer.voice.frames.tracker import COLUMN

_SHORT_SECONDS = 1.0
_NOISY_DB = 9.0
_CLIPPED_SHARE = 0.01  # of samples near the peak; unclipped speech gets there only in passing
_SOUNDING_DB, _DIP_DB = 30.0, 2.0
_PAUSE_FRAMES = 15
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
    energy = speech.contour("energy")
    syllables, pauses, pause_frames, frames = _rhythm(
        energy, speech.contour("f0") > 0, max(floor + 3, float(energy.max()) - _SOUNDING_DB)
    )
    return Prosody(
        speaking_rate=round(syllables * FRAME_RATE / frames, 2) if syllables else None,
        pauses=pauses,
        pause_seconds=pause_frames / FRAME_RATE,
        pitch_hz=pitch,
        pitch_range_semitones=pitch_range,
        hnr_db=hnr,
        jitter=jitter,
        shimmer=shimmer,
        voiced_share=round(count / len(power), 2),
        level_db=round(float(level), 1),
        snr_db=round(float(level - floor), 1),
    )


@compiled
def _rhythm(energy: Floats, voiced: np.ndarray, sounding: float) -> tuple[int, int, int, int]:
    """Syllables, inner pauses, their frames, and the frames from the first sound to the last.

    A syllable is a voiced peak of the level between two dips (de Jong and Wempe 2009).
    """
    syllables = pauses = pause_frames = 0
    first = last = -1
    extreme, is_rising, is_voiced = -1e9, True, False
    for t in range(len(energy)):
        level = 0.0
        for near in range(t - 2, t + 3):
            level += energy[min(max(near, 0), len(energy) - 1)] / 5
        if level > sounding:
            if first >= 0 and t - last > _PAUSE_FRAMES:
                pauses, pause_frames = pauses + 1, pause_frames + t - last - 1
            first, last = t if first < 0 else first, t
        if (level > extreme) == is_rising:
            extreme, is_voiced = level, voiced[t] or voiced[min(t + 1, len(energy) - 1)]
        elif abs(level - extreme) > _DIP_DB:
            syllables += is_rising and is_voiced and extreme > sounding
            extreme, is_rising, is_voiced = level, not is_rising, voiced[t]
    syllables += is_rising and is_voiced and extreme > sounding
    return syllables, pauses, pause_frames, max(last - first + 1, _PAUSE_FRAMES)


def quality_flags(speech: Speech, prosody: Prosody) -> list[QualityFlag]:
    flags: list[QualityFlag] = []
    if speech.length < _SHORT_SECONDS * RATE:
        flags.append("short")
    if len(speech.peaks) > _CLIPPED_SHARE * speech.length:
        flags.append("clipped")
    if prosody.snr_db < _NOISY_DB:
        flags.append("noisy")
    return flags
