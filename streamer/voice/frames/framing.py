"""Cutting a stream into overlapping windows."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from streamer.support.timebase import Floats

_BATCH = 200


class Framer:
    """Window i covers samples ``i * hop - lead`` to ``i * hop - lead + width``.

    Samples before the start of the stream are zero.
    """

    def __init__(self, width: int, hop: int, lead: int) -> None:
        self._width = width
        self._hop = hop
        self._pending = np.zeros(lead, np.float32)

    def push(self, samples: Floats, limit: int | None = None) -> Floats:
        """Return a view of the windows now complete, or of the first `limit` of them."""
        buffer = np.concatenate((self._pending, samples), dtype=np.float32)
        count = max(0, (len(buffer) - self._width) // self._hop + 1)
        if limit is not None:
            count = min(count, limit)
        self._pending = buffer[count * self._hop :]
        step = buffer.itemsize
        return as_strided(buffer, (count, self._width), (self._hop * step, step))


def in_batches(frames: Floats) -> list[Floats]:
    """Few enough at a time for the work arrays to stay in the processor's cache."""
    return [frames[start : start + _BATCH] for start in range(0, len(frames), _BATCH)]


def hann(width: int) -> Floats:
    """The periodic Hann window, whose peak lies on sample ``width / 2``."""
    return np.hanning(width + 1)[:-1].astype(np.float32)


def power_spectra(windows: Floats, taper: Floats, size: int, bins: int | None = None) -> Floats:
    """The first `bins` of each tapered window's `size`-point power spectrum."""
    padded = np.zeros((len(windows), size), np.float32)  # numpy's own padding is not vectorised
    np.multiply(windows, taper, out=padded[:, : len(taper)])
    spectra = np.fft.rfft(padded, norm="forward")[:, :bins]
    power: Floats = np.square(spectra.real) + np.square(spectra.imag)
    return power
