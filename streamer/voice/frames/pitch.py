"""Pitch and voicing: an HMM over the harmonic model's likelihood, decoded with a fixed lag."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.support.compiling import compiled
from streamer.support.timebase import HOP, Floats
from streamer.voice.frames.framing import Framer, hann, power_spectra
from streamer.voice.frames.likelihood import BINS, FFT_SIZE, WINDOW, explained_share, refine, whiten

FLOOR_HZ = 50.0
CEILING_HZ = 1100.0

_STEPS_PER_OCTAVE = 36
_SMOOTHING = 2  # frames on each side
_LAG = 5  # frames
LOOK_AHEAD = WINDOW // 2 + (_SMOOTHING + _LAG) * HOP  # samples: 90 ms

_HISTORY = 16
_MAX_GLIDE = 6  # grid steps from one frame to the next
_GLIDE_COST = 0.005  # per squared step: a zero-mean Gaussian transition
_SWITCH_COST = 0.3  # between voiced and unvoiced
_UNVOICED_SHARE = 0.175  # what a harmonic model explains by chance

# Loudness is taken over 16 ms, to place the edges of voicing more finely than the long window.
_SHORT_WINDOW = 256
_LOW_BAND, _MID_BAND = (1, 8), (8, 29)  # bins: to 470 Hz, and from there to 1.8 kHz
_TAPER, _SHORT_TAPER = hann(WINDOW), hann(_SHORT_WINDOW)


class _State(NamedTuple):
    """Rings of the last frames, indexed by frame number modulo `_HISTORY`."""

    power: Floats
    share: Floats
    best_share: Floats
    band_db: Floats  # low band, mid band, and height above the background
    came_from: NDArray[np.int32]
    score: Floats  # per HMM state; the last one is "unvoiced"
    peak_db: Floats
    background: Floats
    levels: Floats


class PitchTracker:
    """Gives frame i, centred on sample ``i * HOP``, once `LOOK_AHEAD` more samples are in."""

    def __init__(self, floor: float = FLOOR_HZ, ceiling: float = CEILING_HZ) -> None:
        count = int(np.log2(ceiling / floor) * _STEPS_PER_OCTAVE) + 2
        self._candidates = (floor * 2 ** (np.arange(count) / _STEPS_PER_OCTAVE)).astype(np.float32)
        self._framer = Framer(WINDOW, HOP, WINDOW // 2)
        self._frames = 0
        self._state = _State(
            power=np.zeros((_HISTORY, BINS), np.float32),
            share=np.zeros((_HISTORY, count), np.float32),
            best_share=np.zeros(_HISTORY, np.float32),
            band_db=np.full((_HISTORY, 3), -300, np.float32),
            came_from=np.zeros((_HISTORY, count + 1), np.int32),
            score=np.zeros(count + 1, np.float32),
            peak_db=np.full(2, -300, np.float32),
            background=np.zeros(BINS, np.float32),
            levels=np.zeros(2, np.float32),
        )

    def push(self, samples: Floats) -> Floats:
        """The pitch in Hz of each newly decided frame, 0 where unvoiced."""
        windows = self._framer.push(samples)
        margin = (WINDOW - _SHORT_WINDOW) // 2
        pitch: Floats = _decode(
            power_spectra(windows, _TAPER, FFT_SIZE, BINS),
            power_spectra(windows[:, margin:-margin], _SHORT_TAPER, _SHORT_WINDOW, _MID_BAND[1]),
            self._frames,
            self._candidates,
            *self._state,
        )
        self._frames += len(windows)
        return pitch

    def finish(self) -> Floats:
        """The frames that were still waiting for their look-ahead."""
        return self.push(np.zeros(LOOK_AHEAD - 1, np.float32))


@compiled
def _unvoiced_share(frame: int, best_share: Floats, band_db: Floats, peak_db: Floats) -> float:
    """The unvoiced state's likelihood: higher in weak frames, and where the level jumps."""
    now = frame % _HISTORY
    low, mid, above_background = band_db[now]
    before, after = band_db[(frame - 1) % _HISTORY, 0], band_db[(frame + 1) % _HISTORY, 0]
    recent = low
    for other in range(frame - 8, frame + _SMOOTHING + 1):
        recent = max(recent, band_db[other % _HISTORY, 0])
    smoothed = 0.0
    for other in range(frame - _SMOOTHING, frame + _SMOOTHING + 1):
        smoothed += best_share[other % _HISTORY] / (2 * _SMOOTHING + 1)
    peak_db[0] = max(low, peak_db[0] - 0.02)
    peak_db[1] = max(mid, peak_db[1] - 0.02)
    weak = 0.01 * (max(0, peak_db[0] - low - 20) + max(0, peak_db[1] - mid - 15))
    weak += 0.12 * max(0, 3 - max(0, above_background))
    fading = 0.015 * max(0, recent - low - 2)
    rising = 0.02 * max(0, after - low) + 0.01 * min(20, max(0, low - before - 6))
    return float(_UNVOICED_SHARE + best_share[now] - smoothed + weak + fading + rising)


@compiled
def _viterbi_step(
    score: Floats, share: Floats, unvoiced_share: float, came_from: NDArray[np.int32]
) -> None:
    unvoiced = len(share)
    leader = np.argmax(score[:unvoiced])
    previous = score - max(score[leader], score[unvoiced])
    score[:] = previous[unvoiced] - _SWITCH_COST
    came_from[:] = unvoiced
    for glide in range(-_MAX_GLIDE, _MAX_GLIDE + 1):
        first, last = max(0, -glide), min(unvoiced, unvoiced - glide)
        cost = np.float32(_GLIDE_COST * glide**2)
        sources, scores = previous[first + glide : last + glide], score[first:last]
        origins = came_from[first:last]
        for index in range(len(sources)):
            better = sources[index] - cost > scores[index]
            origins[index] = first + glide + index if better else origins[index]
            scores[index] = max(scores[index], sources[index] - cost)
    for index in range(unvoiced):
        score[index] += share[index]
    if previous[leader] - _SWITCH_COST > previous[unvoiced]:
        came_from[unvoiced] = leader
    score[unvoiced] = max(previous[leader] - _SWITCH_COST, previous[unvoiced]) + unvoiced_share


@compiled
def _decode(
    spectra: Floats,
    short_spectra: Floats,
    first: int,
    candidates: Floats,
    power: Floats,
    share: Floats,
    best_share: Floats,
    band_db: Floats,
    came_from: NDArray[np.int32],
    score: Floats,
    peak_db: Floats,
    background: Floats,
    levels: Floats,
) -> Floats:
    pitch = np.zeros(len(spectra), np.float32)
    for row in range(len(spectra)):
        newest = (first + row) % _HISTORY
        for k in range(BINS):
            power[newest, k] = spectra[row, k]
        whitened = spectra[row]
        if first + row >= WINDOW // 2 // HOP:  # earlier windows are partly padding
            band_db[newest, 2] = whiten(whitened, background, levels)
        explained_share(whitened, candidates, share[newest])
        best_share[newest] = share[newest].max()
        mid = short_spectra[row, _MID_BAND[0] : _MID_BAND[1]].sum() + 1e-20
        # A shout has no harmonic in the low band, so some of the mid band counts there too.
        low = short_spectra[row, _LOW_BAND[0] : _LOW_BAND[1]].sum() + 0.05 * mid
        band_db[newest, 0], band_db[newest, 1] = 10 * np.log10(low), 10 * np.log10(mid)

        frame = first + row - _SMOOTHING
        if frame < 0:
            continue
        unvoiced = _unvoiced_share(frame, best_share, band_db, peak_db)
        _viterbi_step(score, share[frame % _HISTORY], unvoiced, came_from[frame % _HISTORY])
        state = np.argmax(score)
        for back in range(_LAG):
            state = came_from[(frame - back) % _HISTORY, state]
        if state < len(candidates):
            pitch[row] = refine(power[(frame - _LAG) % _HISTORY], candidates[state])
    return pitch[max(0, _SMOOTHING + _LAG - first) :]
