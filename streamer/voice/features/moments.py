"""The 34 statistical moments of paper 1, section 2.2.2."""

import numpy as np

from streamer.support.timebase import Floats
from streamer.voice.features.cleanup import clean_contours
from streamer.voice.features.speech import Speech

_STATISTICS = (
    *("min", "mean", "max", "std", "variance", "cv", "skewness", "log_kurtosis"),
    *("p10", "median", "p90", "mad", "iqr", "robust_cv", "robust_skewness", "log_robust_kurtosis"),
)
COLUMNS = (
    *(f"moments_{contour}_{name}" for contour in ("f0", "intensity") for name in _STATISTICS),
    "moments_voiced_frames",
    "moments_speech_frames",
)
_REFERENCE_DB = 70  # keeps intensity positive, which a coefficient of variation needs


def extract(speech: Speech) -> Floats:
    log_pitch, intensity = clean_contours(speech)
    if not speech.edition.intensity_from_peak:
        intensity = intensity - speech.mean_level()
    voiced = log_pitch[~np.isnan(log_pitch)]
    return np.array(
        [*describe(voiced), *describe(intensity + _REFERENCE_DB), len(voiced), len(intensity)],
        np.float32,
    )


def describe(contour: Floats) -> list[float]:
    """`_STATISTICS` of a contour; NaN where it is too short or too flat to have one."""
    if len(contour) < 2:
        return [np.nan] * len(_STATISTICS)
    values = contour.astype(float)
    mean, std = values.mean(), values.std()
    p10, p90, *octiles = np.quantile(values, (0.1, 0.9, *np.arange(1, 8) / 8))
    low, median, high = octiles[1::2]
    with np.errstate(divide="ignore", invalid="ignore"):
        standard = (values - mean) / std
        bowley = (high + low - 2 * median) / (high - low)
        moors = (octiles[6] - octiles[4] + octiles[2] - octiles[0]) / (high - low)
        described = [
            *(values.min(), mean, values.max(), std, std**2, std / mean),
            *(np.mean(standard**3), np.log(np.mean(standard**4))),
            *(p10, median, p90, np.median(np.abs(values - median)), high - low),
            *((high - low) / median, bowley, np.log(moors)),
        ]
    return [value if np.isfinite(value) else np.nan for value in described]
