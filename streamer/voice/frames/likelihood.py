"""How likely each pitch is: harmonic combs, weighed by a small network that knows noise and hum."""

from functools import cache

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.locations import MODELS
from streamer.support.onnx import Network
from streamer.support.timebase import Floats
from streamer.voice.frames.candidates import BINS, CEILING_HZ, DELAY, FLOOR_HZ, candidates_between

NETWORK_FILE = MODELS / "pitch/likelihood.onnx"
GRID = candidates_between(FLOOR_HZ, CEILING_HZ)
COMBS, MEMORY = 2, 64

_NATS = 0.2  # what a nat is worth beside the costs of the HMM
_UNVOICED_BIAS = 0.5
_DEPTH = 16.0  # nats below the peak that still count: 70 dB
_PEAK_FALL = 0.005  # nats a frame: 2 dB a second
_RISE, _FALL = 0.005, 0.1  # how fast the background follows a bin


@cache
def _network() -> Network:
    return Network(NETWORK_FILE)


class Levels:
    """The network's input: log spectra below the recent peak, and the long one's background."""

    def __init__(self) -> None:
        self._frames = 0
        self._peak = np.full(1, -np.inf, np.float32)
        self._background = np.zeros(BINS, np.float32)

    def push(self, long: Floats, short: Floats) -> Floats:
        first, self._frames = self._frames, self._frames + len(long)
        logs = np.log(np.hstack((long, short)) + np.float32(1e-20))
        return _relative(logs, logs[:, 4:BINS].max(axis=1), first, self._peak, self._background)


@compiled
def _relative(
    logs: Floats, highest: Floats, first: int, peak: Floats, background: Floats
) -> Floats:
    width = logs.shape[1]
    levels = np.empty((len(logs), width + BINS), np.float32)
    for row in range(len(logs)):
        top = peak[0] = max(highest[row], peak[0] - _PEAK_FALL) if first + row else highest[row]
        least, frame, out = top - np.float32(_DEPTH), logs[row], levels[row]
        for k in range(width):
            out[k] = max(frame[k], least) - top
        settling = 1 / max(1, first + row - 1)  # the first two windows are partly padding
        rise, fall = np.float32(max(_RISE, settling**2)), np.float32(max(_FALL, settling))
        out = levels[row, width:]
        for k in range(BINS):
            change = frame[k] - background[k]
            background[k] = max(background[k] + (rise if change > 0 else fall) * change, least)
            out[k] = background[k] - top
    return levels


class LearnedLikelihood:
    def __init__(self, floor: float, ceiling: float) -> None:
        first, last = np.searchsorted(GRID, (floor, ceiling))
        self.candidates = GRID[first : last + 1]
        self._columns = np.r_[first : first + len(self.candidates), len(GRID)]
        self._levels = Levels()
        self._memory = np.zeros((1, 1, MEMORY), np.float32)
        self._earlier = np.zeros((2 * DELAY, 1, COMBS, len(GRID)), np.float32)

    def score(self, long: Floats, short: Floats) -> Floats:
        odds, self._memory, self._earlier = _network().run(
            levels=self._levels.push(long, short)[:, None],
            memory=self._memory,
            earlier=self._earlier,
        )
        scores: Floats = odds[:, 0]
        if len(self.candidates) < len(GRID):
            scores = np.ascontiguousarray(scores[:, self._columns])
        scores[:, -1] += _UNVOICED_BIAS
        return scores * np.float32(_NATS)
