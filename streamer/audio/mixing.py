"""Mixing channels into one."""

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.timebase import Floats

# Each is the weight of the newest sample in a running mean: at 16 kHz, 1 s, 50 ms and 5 ms.
_SLOW, _FAST, _FADE = 1 / 16_000, 1 / 800, 1 / 80
_OPPOSITE, _ALIKE = -0.8, 0.3  # correlations at which a channel is turned over, and back
_UNUSED = 1e-3  # of the loudest channel's peak power


class Mixer:
    """The plain mean, in which every channel always has the same weight, with two repairs.

    A channel in opposite phase is turned over, where it would cancel the speech. Channels that
    never held sound do not count in the divisor, where they would only make the speech fainter.
    """

    def __init__(self, channels: int) -> None:
        self._state = np.zeros((11, channels))
        self._state[-3:] = 1

    def push(self, samples: Floats) -> Floats:
        """(frames, channels) in, (frames, 1) out."""
        return _mix(np.ascontiguousarray(samples), self._state)


@compiled
def _mix(samples: Floats, state: np.ndarray) -> Floats:
    offset, peak, means = state[0], state[1], state[2:8]
    wanted_sign, sign, divisor = state[8], state[9], state[10]
    out = np.empty((len(samples), 1), np.float32)
    for t in range(len(samples)):
        mixed, before, loudest = 0.0, 0.0, 0.0
        for c in range(samples.shape[1]):
            offset[c] += (samples[t, c] + 1e-20 - offset[c]) * _FAST
            own = samples[t, c] - offset[c]
            # This channel against the mix of those before it: both powers, and their product.
            for row, pace in ((0, _SLOW), (3, _FAST)):
                means[row, c] += (own * own + 1e-30 - means[row, c]) * pace
                means[row + 1, c] += (before * before + 1e-30 - means[row + 1, c]) * pace
                means[row + 2, c] += (own * before + 1e-40 - means[row + 2, c]) * pace
            if means[5, c] * wanted_sign[c] < 0:
                lately = means[5, c] / np.sqrt(means[3, c] * means[4, c])
                if lately > _ALIKE:
                    wanted_sign[c] = 1
                elif max(lately, means[2, c] / np.sqrt(means[0, c] * means[1, c])) < _OPPOSITE:
                    wanted_sign[c] = -1
            sign[c] += (wanted_sign[c] - sign[c]) * _FADE
            mixed, before = mixed + sign[c] * samples[t, c], before + sign[c] * own
            peak[c] = max(peak[c], means[3, c])
            loudest = max(loudest, peak[c])
        used = 0
        for c in range(samples.shape[1]):
            used += peak[c] >= _UNUSED * loudest
        divisor[0] = max(used, divisor[0] + (used - divisor[0]) * _FADE)
        out[t, 0] = mixed / divisor[0]
    return out
