"""One utterance, measured as it arrives."""

from typing import Self

import numpy as np

from streamer.support.chunks import Chunks
from streamer.support.compiling import compiled
from streamer.support.jobs import Spread
from streamer.support.timebase import HOP, RATE, Floats
from streamer.voice.features.editions import CURRENT, Edition
from streamer.voice.features.encoder import Encoder, EncoderPool
from streamer.voice.frames.tracker import COLUMN, COLUMNS, FrameTracker

ACTIVE_DB = -35  # below this lie pauses, which say more about the room than about the voice

_PIECE = 10 * RATE
_NEAR_PEAK = 0.85
_TRIM_DB, _TRIM_WINDOW = 32, 5 * HOP


class Peaks:
    """The samples near the largest so far, counted as they come."""

    def __init__(self) -> None:
        self.largest = 0.0
        self._near: list[Floats] = []

    def __len__(self) -> int:
        return sum(map(len, self._near))

    def extend(self, samples: Floats) -> None:
        self._near.append(sizes := np.abs(samples))
        unchecked = 0 if (largest := float(sizes.max())) > self.largest else -1
        self.largest = max(self.largest, largest)
        sizes = np.concatenate(self._near[unchecked:])
        self._near[unchecked:] = [sizes[sizes > _NEAR_PEAK * self.largest]]


class Speech:
    """What feature sets read: frames, samples and, with an encoder, its pooled output.

    Without `framed` no frames are measured, and without `keep_samples` no samples are kept.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        edition: Edition = CURRENT,
        *,
        framed: bool = True,
        keep_samples: bool = True,
        spread: Spread = map,
    ) -> None:
        self.edition = edition
        self._keep_samples = keep_samples
        self._tracker = FrameTracker(edition.likelihood, spread) if framed else None
        self.pool = EncoderPool(encoder) if encoder else None
        self._rows = Chunks([np.zeros((0, len(COLUMNS)), np.float32)])
        self._samples = Chunks()
        self.peaks = Peaks()
        self.length = 0

    @classmethod
    def of(
        cls,
        samples: Floats,
        encoder: Encoder | None = None,
        edition: Edition = CURRENT,
        *,
        framed: bool = True,
    ) -> Self:
        """Measured all at once."""
        speech = cls(encoder, edition, framed=framed)
        speech.extend(samples)
        speech.finish()
        return speech

    def extend(self, samples: Floats) -> None:
        for start in range(0, len(samples), _PIECE):
            piece = samples[start : start + _PIECE]
            if self._tracker:
                self._rows.append(self._tracker.push(piece))
            self.peaks.extend(piece)
            if self.pool:
                self.pool.extend(piece)
        if self._keep_samples:
            self._samples.append(samples)
        self.length += len(samples)

    def finish(self) -> None:
        if self._tracker:
            self._rows.append(self._tracker.finish())
        if self.pool:
            self.pool.finish()

    @property
    def frames(self) -> Floats:
        return self._rows.joined()

    @property
    def samples(self) -> Floats:
        return self._samples.joined()

    def contour(self, name: str) -> Floats:
        return self.frames[:, COLUMN[name]]

    def relative_energy(self) -> Floats:
        """Frame energy in dB below the loudest frame, down to -60: free of the input gain."""
        energy = self.contour("energy")
        return np.maximum(energy - energy.max(), -60)

    def mean_level(self) -> float:
        """Of the frames that are not pauses, in dB below the loudest."""
        energy = self.relative_energy()
        return float(10 * np.log10(np.mean(10 ** (energy[energy > ACTIVE_DB] / 10))))

    def encoded(self) -> Floats:
        if self.pool is None:
            raise ValueError("This speech was measured without an encoder.")
        return self.pool.mean()


def speech_span(samples: Floats, margin: int) -> slice:
    """Without what lies far below the loudest 50 ms at both ends, but for `margin` samples.

    The cuts are exact to the sample, so frames fall on the same sounds whatever surrounds them.
    """
    energy = _recent_energy(np.ascontiguousarray(samples, np.float32))
    loud = energy >= energy.max() * 10 ** (-_TRIM_DB / 10)
    first, end = int(loud.argmax()), len(samples) + 1 - int(loud[::-1].argmax())
    return slice(max(0, first - margin), end + margin)


@compiled
def _recent_energy(samples: Floats) -> Floats:
    """Of each window that holds a sample, and of one more at the end."""
    energy, total = np.empty(len(samples) + _TRIM_WINDOW, np.float32), 0.0
    for t in range(len(energy)):
        entering = np.float64(samples[t] if t < len(samples) else 0)
        leaving = np.float64(samples[t - _TRIM_WINDOW] if t >= _TRIM_WINDOW else 0)
        total += entering * entering - leaving * leaving
        energy[t] = total
    return energy
