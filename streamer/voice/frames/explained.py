"""The share of each frame that a harmonic model explains (paper 1, section 2.3.1).

It is exact on clean speech, where it teaches `likelihood`. Models of format 1 were trained on it.
"""

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.timebase import HOP, Floats
from streamer.voice.frames.candidates import (
    BIN_HZ,
    BINS,
    DELAY,
    FFT_SIZE,
    MAX_HARMONICS,
    WINDOW,
    candidates_between,
)

_HISTORY = 16
_UNVOICED_SHARE = 0.175  # what a harmonic model explains by chance
_LOW_BAND = 1, 8  # bins of the short spectrum: to 470 Hz. The mid band is the rest.
_COARSE_HZ = 750  # above this, the candidates lie further apart than the bins
_UNKNOWN_DB = 1.5  # until the background is known, a sound must be plainly periodic
_LOBE_BINS = 1.5 * FFT_SIZE / WINDOW  # a sinusoid's power over the height of its peak
_COST_PER_HARMONIC = 0.04  # without it, half the true pitch fits at least as well
_FREQUENCIES = np.arange(BINS) * BIN_HZ
_EMPHASIS = (
    _FREQUENCIES**4 / (_FREQUENCIES**4 + 100.0**4) / (1 + (_FREQUENCIES / 700) ** 2)
).astype(np.float32)


class ExplainedShare:
    """Its rings of the last frames are indexed by frame number modulo `_HISTORY`."""

    def __init__(self, floor: float, ceiling: float) -> None:
        self.candidates = candidates_between(floor, ceiling)
        self._frames = 0
        self._share = np.zeros((_HISTORY, len(self.candidates)), np.float32)
        self._best_share = np.zeros(_HISTORY, np.float32)
        self._band_db = np.full((_HISTORY, 3), -300, np.float32)  # low, mid, above the background
        self._peak_db = np.full(2, -300, np.float32)
        self._background = np.zeros(BINS, np.float32)
        self._levels = np.zeros(2, np.float32)

    def score(self, long: Floats, short: Floats) -> Floats:
        first, self._frames = self._frames, self._frames + len(long)
        rings = self._share, self._best_share, self._band_db
        followed = self._peak_db, self._background, self._levels
        return _score(long.copy(), short, first, self.candidates, *rings, *followed)


@compiled
def _whiten(power: Floats, background: Floats, levels: Floats) -> float:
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
def _explained_share(power: Floats, candidates: Floats, out: Floats) -> None:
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
def _unvoiced_share(frame: int, best_share: Floats, band_db: Floats, peak_db: Floats) -> float:
    """The unvoiced state's likelihood: higher in weak frames, and where the level jumps."""
    now = frame % _HISTORY
    low, mid, above_background = band_db[now]
    before, after = band_db[(frame - 1) % _HISTORY, 0], band_db[(frame + 1) % _HISTORY, 0]
    recent = low
    for other in range(frame - 8, frame + DELAY + 1):
        recent = max(recent, band_db[other % _HISTORY, 0])
    smoothed = 0.0
    for other in range(frame - DELAY, frame + DELAY + 1):
        smoothed += best_share[other % _HISTORY] / (2 * DELAY + 1)
    peak_db[0] = max(low, peak_db[0] - 0.02)
    peak_db[1] = max(mid, peak_db[1] - 0.02)
    weak = 0.01 * (max(0, peak_db[0] - low - 20) + max(0, peak_db[1] - mid - 15))
    weak += 0.12 * max(0, 3 - max(0, above_background))
    fading = 0.015 * max(0, recent - low - 2)
    rising = 0.02 * max(0, after - low) + 0.01 * min(20, max(0, low - before - 6))
    return float(_UNVOICED_SHARE + best_share[now] - smoothed + weak + fading + rising)


@compiled
def _score(
    long: Floats,
    short: Floats,
    first: int,
    candidates: Floats,
    share: Floats,
    best_share: Floats,
    band_db: Floats,
    peak_db: Floats,
    background: Floats,
    levels: Floats,
) -> Floats:
    scores = np.zeros((len(long), len(candidates) + 1), np.float32)
    for row in range(len(long)):
        newest = (first + row) % _HISTORY
        if first + row >= WINDOW // 2 // HOP:  # earlier windows are partly padding
            band_db[newest, 2] = _whiten(long[row], background, levels)
        _explained_share(long[row], candidates, share[newest])
        best_share[newest] = share[newest].max()
        mid = short[row, _LOW_BAND[1] :].sum() + 1e-20
        # A shout has no harmonic in the low band, so some of the mid band counts there too.
        low = short[row, _LOW_BAND[0] : _LOW_BAND[1]].sum() + 0.05 * mid
        band_db[newest, 0], band_db[newest, 1] = 10 * np.log10(low), 10 * np.log10(mid)
        frame = first + row - DELAY
        if frame >= 0:
            for index in range(len(candidates)):
                scores[row, index] = share[frame % _HISTORY, index]
            scores[row, -1] = _unvoiced_share(frame, best_share, band_db, peak_db)
    return scores
