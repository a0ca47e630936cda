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


@compiled
def _weigh(
    trust: Floats, prior: Floats, unvoiced: Floats, sharp: Floats, soft: Floats, earlier: Floats
) -> Floats:
    """Adds up the two combs' fits around each frame. `earlier` holds those before the first."""
    count, width, taps = len(prior), prior.shape[2], 2 * DELAY + 1
    scores = np.empty((count, width + 1), np.float32)
    for row in range(count):
        odds = prior[row, 0]
        for tap in range(taps):
            at = row + tap - 2 * DELAY
            first, second = (
                (sharp[at, 0], soft[at, 0]) if at >= 0 else (earlier[0, at], earlier[1, at])
            )
            of_first, of_second = trust[row, 0, COMBS * tap], trust[row, 0, COMBS * tap + 1]
            for k in range(width):
                odds[k] += of_first * first[k] + of_second * second[k]
        likeliest = odds[0]  # it gets zero, so that the last column alone decides on voicing
        for k in range(width):
            likeliest = max(likeliest, odds[k])
        for k in range(width):
            scores[row, k] = np.float32(_NATS) * (odds[k] - likeliest)
        scores[row, width] = _NATS * (unvoiced[row, 0, 0] + _UNVOICED_BIAS)
    return scores


class LearnedLikelihood:
    def __init__(self, floor: float, ceiling: float) -> None:
        first, last = np.searchsorted(GRID, (floor, ceiling))
        self.candidates = GRID[first : last + 1]
        self._columns = np.r_[first : first + len(self.candidates), len(GRID)]
        self._levels = Levels()
        self._memory = np.zeros((1, 1, MEMORY), np.float32)
        self._earlier = np.zeros((COMBS, 2 * DELAY, len(GRID)), np.float32)

    def score(self, long: Floats, short: Floats) -> Floats:
        self._memory, trust, prior, unvoiced, sharp, soft = _network().run(
            levels=self._levels.push(long, short)[:, None], memory=self._memory
        )
        scores = _weigh(trust, prior, unvoiced, sharp, soft, self._earlier)
        latest = np.hstack((self._earlier, [sharp[-2 * DELAY :, 0], soft[-2 * DELAY :, 0]]))
        self._earlier = latest[:, -2 * DELAY :].copy()
        return scores if len(self.candidates) == len(GRID) else scores[:, self._columns].copy()
