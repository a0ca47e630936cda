"""Pitch and voicing: an HMM over the harmonic model's likelihood, decoded with a fixed lag."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from streamer.support.compiling import compiled
from streamer.support.jobs import Spread
from streamer.support.timebase import HOP, Floats
from streamer.voice.frames.candidates import (
    BINS,
    CEILING_HZ,
    DELAY,
    FLOOR_HZ,
    WINDOW,
    Likelihood,
    refine,
    spectra_of,
)
from streamer.voice.frames.framing import Framer, in_batches
from streamer.voice.frames.likelihood import LearnedLikelihood

_LAG = 5  # frames
LOOK_AHEAD = WINDOW // 2 + (DELAY + _LAG) * HOP  # samples: 90 ms

_NO_FRAMES = np.zeros(0, np.float32)
_HISTORY = 8
_MAX_GLIDE = 6  # grid steps from one frame to the next
_GLIDE_COST = 0.005  # per squared step: a zero-mean Gaussian transition
_SWITCH_COST = 0.3  # between voiced and unvoiced

LikelihoodKind = Callable[[float, float], Likelihood]


class PitchTracker:
    """Gives frame i, centred on sample ``i * HOP``, once `LOOK_AHEAD` more samples are in."""

    def __init__(
        self,
        floor: float = FLOOR_HZ,
        ceiling: float = CEILING_HZ,
        likelihood: LikelihoodKind = LearnedLikelihood,
        spread: Spread = map,
    ) -> None:
        self._spread = spread
        self._likelihood = likelihood(floor, ceiling)
        self._framer = Framer(WINDOW, HOP, WINDOW // 2)
        self._frames = 0
        states = len(self._likelihood.candidates) + 1  # the last is "unvoiced"
        self._score = np.zeros(states, np.float32)
        # Rings of the last frames, indexed by frame number modulo `_HISTORY`.
        self._power = np.zeros((_HISTORY, BINS), np.float32)
        self._came_from = np.zeros((_HISTORY, states), np.int32)

    def push(self, samples: Floats) -> Floats:
        """The pitch in Hz of each newly decided frame, 0 where unvoiced."""
        spectra = self._spread(spectra_of, in_batches(self._framer.push(samples)))
        return np.concatenate([_NO_FRAMES, *itertools.starmap(self._follow, spectra)])

    def finish(self) -> Floats:
        """The frames that were still waiting for their look-ahead."""
        return self.push(np.zeros(LOOK_AHEAD - 1, np.float32))

    def whole(self, samples: Floats) -> Floats:
        return np.concatenate((self.push(samples), self.finish()))

    def _follow(self, long: Floats, short: Floats) -> Floats:
        first, self._frames = self._frames, self._frames + len(long)
        scores, candidates = self._likelihood.score(long, short), self._likelihood.candidates
        return _decode(long, scores, first, candidates, self._power, self._came_from, self._score)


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
    scores: Floats,
    first: int,
    candidates: Floats,
    power: Floats,
    came_from: NDArray[np.int32],
    score: Floats,
) -> Floats:
    pitch = np.zeros(len(spectra), np.float32)
    for row in range(len(spectra)):
        for k in range(BINS):
            power[(first + row) % _HISTORY, k] = spectra[row, k]
        frame = first + row - DELAY
        if frame < 0:
            continue
        _viterbi_step(score, scores[row, :-1], scores[row, -1], came_from[frame % _HISTORY])
        state = np.argmax(score)
        for back in range(_LAG):
            state = came_from[(frame - back) % _HISTORY, state]
        if state < len(candidates):
            pitch[row] = refine(power[(frame - _LAG) % _HISTORY], candidates[state])
    return pitch[max(0, DELAY + _LAG - first) :]
