"""The spectra in which pitch is sought, and the pitches that are tried."""

from typing import Protocol

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.timebase import RATE, Floats
from streamer.voice.frames.framing import hann, power_spectra

FLOOR_HZ = 50.0
CEILING_HZ = 1100.0
STEPS_PER_OCTAVE = 36
DELAY = 2  # frames that a likelihood may look ahead

WINDOW = 640  # two periods of the lowest voice
FFT_SIZE = 1024
BIN_HZ = RATE / FFT_SIZE
BINS = 144  # up to 2.25 kHz; higher harmonics drown in noise first
MAX_HARMONICS = 10
SHORT_BINS = 29  # up to 1.8 kHz

_SHORT_WINDOW = 256  # 16 ms place the edges of voicing more finely than the long window
_TAPER, _SHORT_TAPER = hann(WINDOW), hann(_SHORT_WINDOW)


class Likelihood(Protocol):
    candidates: Floats

    def score(self, long: Floats, short: Floats) -> Floats:
        """For the frame `DELAY` before each: a score for each candidate, and last for no pitch."""


def candidates_between(floor: float, ceiling: float) -> Floats:
    count = int(np.log2(ceiling / floor) * STEPS_PER_OCTAVE) + 2
    return np.asarray(floor * 2 ** (np.arange(count) / STEPS_PER_OCTAVE), np.float32)


def spectra_of(windows: Floats) -> tuple[Floats, Floats]:
    """The power spectra of the whole windows, and of their middles."""
    margin = (WINDOW - _SHORT_WINDOW) // 2
    return (
        power_spectra(windows, _TAPER, FFT_SIZE, BINS),
        power_spectra(windows[:, margin:-margin], _SHORT_TAPER, _SHORT_WINDOW, SHORT_BINS),
    )


@compiled
def refine(power: Floats, pitch: float) -> float:
    """Move a pitch off the search grid: a weighted least-squares fit to its harmonics' peaks."""
    moment, weight = 0.0, 0.0
    for harmonic in range(1, min(MAX_HARMONICS, int((BINS - 3) * BIN_HZ / pitch)) + 1):
        k = int(harmonic * pitch / BIN_HZ + 0.5)
        k += int(np.argmax(power[k - 1 : k + 2])) - 1
        if power[k] >= max(power[k - 1], power[k + 1]) and min(power[k - 1], power[k + 1]) > 0:
            left, right = np.log(power[k - 1] / power[k]), np.log(power[k + 1] / power[k])
            peak = (k + 0.5 * (left - right) / (left + right - 1e-12)) * BIN_HZ
            if abs(peak - harmonic * pitch) < 0.04 * peak:
                moment += power[k] * harmonic * peak
                weight += power[k] * harmonic**2
    return moment / weight if weight > 0 else pitch
