"""The 252 harmonic-model features of paper 1, section 2.3.4."""

import re

import numpy as np

from streamer.support.timebase import Floats
from streamer.voice.features.speech import ACTIVE_DB, Speech
from streamer.voice.frames.spectral import MFCC_COUNT
from streamer.voice.frames.tracker import COLUMN

_VOICED = {"f0": "st", "hnr": "db", "h12": "db", "jitter": "ratio", "shimmer": "ratio"}
_SPECTRAL = {"energy": "db", "entropy": "ratio"} | {
    f"mfcc{order}": "np" for order in range(1, MFCC_COUNT + 1)
}
_STATISTICS = ("mean", "median", "std", "min", "max", "iqr")

COLUMNS = tuple(
    f"hm_{name}{order}_{statistic}_{unit}"
    for group in (_VOICED, _SPECTRAL)
    for order in ("", "_delta")
    for name, unit in group.items()
    for statistic in _STATISTICS
)

# Fine spectral detail tells of the words and the microphone more than of the voice.
EMPHASIS = tuple(0.3 if re.search(r"mfcc([5-9]|1\d)", name) else 1.0 for name in COLUMNS)


def semitones(hertz: Floats) -> Floats:
    """Above 100 Hz."""
    return 12 * np.log2(np.maximum(hertz, 1) / 100)


def extract(speech: Speech) -> Floats:
    energy = speech.relative_energy()
    voiced = speech.frames[:, [COLUMN[name] for name in _VOICED]]
    is_voiced = voiced[:, 0] > 0
    voiced[:, 0] = semitones(voiced[:, 0])
    spectral = speech.frames[:, [COLUMN[name] for name in _SPECTRAL]]
    spectral[:, 0] = energy - speech.mean_level()
    parts = []
    for contours, used in ((voiced, is_voiced), (spectral, energy > ACTIVE_DB)):
        parts += [
            _summarise(contours[used]),
            _summarise(np.diff(contours, axis=0)[used[1:] & used[:-1]]),
        ]
    return np.concatenate(parts)


def _summarise(values: Floats) -> Floats:
    if not len(values):
        return np.full(values.shape[1] * len(_STATISTICS), np.nan, np.float32)
    ordered = np.sort(values.T, axis=1)
    low, median, high = (
        ordered[:, round(share * (len(values) - 1))] for share in (0.25, 0.5, 0.75)
    )
    return np.column_stack(
        (
            ordered.mean(axis=1),
            median,
            ordered.std(axis=1),
            ordered[:, 0],
            ordered[:, -1],
            high - low,
        )
    ).ravel()
