"""How well a harmonic model explains each frame (paper 1, section 2.3.1)."""

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.timebase import RATE, Floats

WINDOW = 640  # two periods of the lowest voice
FFT_SIZE = 1024
BIN_HZ = RATE / FFT_SIZE
BINS = 144  # up to 2.25 kHz; higher harmonics drown in noise first
MAX_HARMONICS = 10

_COARSE_HZ = 750  # above this, the candidates lie further apart than the bins
_UNKNOWN_DB = 1.5  # until the background is known, a sound must be plainly periodic
_LOBE_BINS = 1.5 * FFT_SIZE / WINDOW  # a sinusoid's power over the height of its peak
_COST_PER_HARMONIC = 0.04  # without it, half the true pitch fits at least as well
_FREQUENCIES = np.arange(BINS) * BIN_HZ
_EMPHASIS = (
    _FREQUENCIES**4 / (_FREQUENCIES**4 + 100.0**4) / (1 + (_FREQUENCIES / 700) ** 2)
).astype(np.float32)


@compiled
def whiten(power: Floats, background: Floats, levels: Floats) -> float:
    """Turn down hum and rumble in `power`, in place; return its dB above the background.

    `background` follows the spectrum of the quietest frames, and `levels` holds the
    lowest and highest recent frame power. A sound is only known to be background once
    something louder has come, so a held note is left alone.
    """
    for k in range(BINS):
        power[k] *= _EMPHASIS[k]
    total = power.sum() + 1e-30
    if levels[1] == 0 or total < 2 * levels[0]:
        pace = 1.0 if levels[1] == 0 else 0.5 if total < 0.3 * levels[0] else 0.1
        for k in range(BINS):
            background[k] += pace * (power[k] - background[k])
        levels[0] = background.sum() + 1e-30
    else:
        levels[0] = 1.005 * levels[0] + 1e-6 * total
    levels[1] = max(total, 0.995 * levels[1])
    if levels[1] < 4 * levels[0]:
        return _UNKNOWN_DB
    flat = (4 * levels[0] + 0.01 * levels[1]) / BINS
    for k in range(BINS):
        power[k] /= max(1.0, background[k] / flat)
    return float(10 * np.log10(total / levels[0]))


@compiled
def explained_share(power: Floats, candidates: Floats, out: Floats) -> None:
    """For each candidate pitch, the share of the power that its best model explains.

    With Gaussian noise the likelihood rises with the explained power, which is the
    periodogram summed over the harmonics. The number of harmonics is chosen per candidate.
    """
    scale = _LOBE_BINS / (power.sum() + 1e-30)
    for index in range(len(candidates)):
        step = candidates[index] / BIN_HZ
        share, best = 0.0, -1.0
        for harmonic in range(1, min(MAX_HARMONICS, int((BINS - 2) / step)) + 1):
            k = np.uint32(harmonic * step)
            height = power[k] + (harmonic * step - k) * (power[k + 1] - power[k])
            if candidates[index] > _COARSE_HZ:
                height = max(power[k], power[k + 1])
            share += scale * height - _COST_PER_HARMONIC
            best = max(best, share)
        out[index] = best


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
