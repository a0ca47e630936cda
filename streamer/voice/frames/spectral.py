"""Energy and spectral shape of 25 ms frames."""

import numpy as np

from streamer.support.timebase import RATE, Floats
from streamer.voice.frames.framing import hann, power_spectra

WINDOW = 400
MFCC_COUNT = 14
COLUMNS = (
    "energy",
    "entropy",
    "centroid",
    "bandwidth",
    "flatness",
    *(f"subband{band}" for band in range(1, 5)),
    *(f"mfcc{order}" for order in range(1, MFCC_COUNT + 1)),
)
SILENCE_DB = -140.0

TAPER = hann(WINDOW)
_FREQUENCIES = np.fft.rfftfreq(WINDOW, 1 / RATE)
_MEAN_SQUARE = np.float32(2 / np.mean(TAPER**2))
_BANDS = 26


def _mel_edges(count: int) -> np.ndarray:
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, count + 2)
    return np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))


def mel_filters(count: int) -> Floats:
    """Triangular filters of equal area on Slaney's mel scale, as a (bins, count) matrix."""
    edges = _mel_edges(count)
    filters = [
        np.interp(_FREQUENCIES, edges[band : band + 3], (0, 2 / (edges[band + 2] - edges[band]), 0))
        for band in range(count)
    ]
    return np.array(filters, np.float32).T.copy()


_OCTAVES = np.digitize(_FREQUENCIES, (1000, 2000, 4000))[:, None] == np.arange(4)
_WEIGHTS = np.column_stack((_FREQUENCIES, _FREQUENCIES**2, _OCTAVES, mel_filters(_BANDS))).astype(
    np.float32
)
_DCT = (
    np.cos(np.outer(np.arange(_BANDS) + 0.5, np.arange(1, MFCC_COUNT + 1)) * np.pi / _BANDS)
    * np.sqrt(2 / _BANDS)
).astype(np.float32)


def measure(windows: Floats) -> Floats:
    """`COLUMNS` for each window. Only the energy, in dB of full scale, depends on the gain."""
    power = power_spectra(windows, TAPER, WINDOW) + np.float32(1e-24)
    total = power.sum(axis=1)
    shares = power / total[:, None] + np.float32(1e-9)
    logs = np.log(shares)
    sums = shares @ _WEIGHTS
    return np.column_stack(
        (
            np.maximum(10 * np.log10(total * _MEAN_SQUARE), SILENCE_DB),
            -np.einsum("ij,ij->i", shares, logs) / np.float32(np.log(len(_FREQUENCIES))),
            sums[:, 0],
            np.sqrt(np.maximum(sums[:, 1] - sums[:, 0] ** 2, 0)),
            np.exp(logs.mean(axis=1)) * len(_FREQUENCIES),
            10 * np.log10(sums[:, 2:6]),
            np.log(sums[:, 6:]) @ _DCT,
        )
    )


def envelopes(mfccs: Floats, frequencies: np.ndarray) -> Floats:
    """The smooth magnitude spectrum that each row of MFCCs describes."""
    centres = _mel_edges(_BANDS)[1:-1]
    shapes = np.array([np.interp(frequencies, centres, shape) for shape in _DCT.T], np.float32)
    return np.exp(mfccs @ shapes / 2)
