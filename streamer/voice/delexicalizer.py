"""Delexicalised speech: the pitch, timing and loudness of a voice, without its words."""

from collections.abc import Iterable, Iterator

import numpy as np

from streamer.support.timebase import HOP, RATE, Floats
from streamer.voice.frames import spectral
from streamer.voice.frames.framing import Framer, hann
from streamer.voice.frames.tracker import COLUMN, FrameTracker

_TAPER = hann(2 * HOP)
_TIMBRE_MEMORY = 0.99  # per frame: a second, far too slow to follow the sounds of a word
_TOP_HZ = 7000


class Delexicalizer:
    """A buzz at the voice's pitch, or noise, through the voice's slowly averaged spectrum.

    The output lines up with the input sample for sample, and arrives about 0.1 s after it.
    """

    def __init__(self) -> None:
        self._tracker = FrameTracker()
        self._framer = Framer(2 * HOP, HOP, 0)
        self._noise = np.random.default_rng(0)
        self._last_pitch, self._phase = 120.0, 0.0
        self._timbre_sums = np.zeros(
            (2, spectral.MFCC_COUNT + 1)
        )  # unvoiced and voiced; weight first
        self._waiting = np.zeros((0, len(COLUMN)), np.float32)
        self._tail = np.zeros(HOP, np.float32)
        self._owed, self._lead = 0, HOP

    def push(self, samples: Floats) -> Floats:
        self._owed += len(samples)
        return self._render(self._tracker.push(samples))

    def finish(self) -> Floats:
        return self._render(self._tracker.push(np.zeros(RATE // 5, np.float32)))

    def _render(self, frames: Floats) -> Floats:
        if not len(frames):
            return np.zeros(0, np.float32)
        buzz = self._framer.push(self._buzz(frames[:, COLUMN["f0"]]))
        frames = np.concatenate((self._waiting, frames))
        frames, self._waiting = frames[: len(buzz)], frames[len(buzz) :]
        voiced = frames[:, [COLUMN["f0"]]] > 0
        source = np.where(voiced, buzz, self._noise.standard_normal(buzz.shape)) * _TAPER
        gains = spectral.envelopes(self._timbres(frames), np.fft.rfftfreq(2 * HOP, 1 / RATE))
        shaped = np.fft.irfft(np.fft.rfft(source) * gains)
        level = np.sqrt(np.square(shaped).mean(axis=1) / np.mean(_TAPER**2)) + 1e-12
        shaped *= (10 ** (frames[:, COLUMN["energy"]] / 20) / level)[:, None]

        tails: Floats = np.vstack((self._tail, shaped[:, HOP:]))
        self._tail = tails[-1]
        joined = (shaped[:, :HOP] + tails[:-1]).ravel()
        output = joined[self._lead :][: self._owed]
        self._lead = max(0, self._lead - len(joined))
        self._owed -= len(output)
        return np.asarray(np.clip(output, -1, 1), np.float32)

    def _buzz(self, pitch: Floats) -> Floats:
        """Equal harmonics, gliding from each frame's pitch to the next."""
        glides = []
        for hertz in pitch.tolist():
            glides.append(np.linspace(self._last_pitch, hertz or self._last_pitch, HOP))
            self._last_pitch = hertz or self._last_pitch
        frequency = np.concatenate(glides)
        phase = (self._phase + np.cumsum(frequency) / RATE + 0.5) % 1 - 0.5
        self._phase = phase[-1]
        terms = 2 * (_TOP_HZ // frequency) + 1
        return np.asarray(
            (terms * np.sinc(terms * phase) / np.sinc(phase) - 1) / np.sqrt(terms), np.float32
        )

    def _timbres(self, frames: Floats) -> Floats:
        timbres = np.empty((len(frames), spectral.MFCC_COUNT), np.float32)
        for index, frame in enumerate(frames):
            sums = self._timbre_sums[int(frame[COLUMN["f0"]] > 0)]
            sums *= _TIMBRE_MEMORY
            sums += 10 ** (frame[COLUMN["energy"]] / 20) * np.append(1, frame[COLUMN["mfcc1"] :])
            timbres[index] = sums[1:] / sums[0]
        return timbres


def delexicalized(blocks: Iterable[Floats]) -> Iterator[Floats]:
    delexicalizer = Delexicalizer()
    yield from map(delexicalizer.push, blocks)
    yield delexicalizer.finish()
