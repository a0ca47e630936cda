"""Contours of a common length, for principal components to be fitted on."""

from functools import cache

import numpy as np

from streamer.support.timebase import Floats
from streamer.voice.features.cleanup import clean_contours
from streamer.voice.features.hm import semitones
from streamer.voice.features.speech import Speech

POINTS = 200
_SPLINES = 100
_ROUGHNESS_PENALTY = 1e-7


def stretched(contour: Floats) -> Floats:
    """`POINTS` values over the contour's length; NaN stretches are bridged by straight lines."""
    known = np.flatnonzero(~np.isnan(contour))
    if not len(known):
        return np.full(POINTS, np.nan, np.float32)
    places = np.linspace(0, len(contour) - 1, POINTS)
    return np.interp(places, known, contour[known]).astype(np.float32)


@cache
def _spline_smoother() -> Floats:
    """The matrix that maps samples to their penalised cubic B-spline fit (equations 1 to 4)."""
    from scipy.interpolate import BSpline

    knots = np.pad(np.linspace(0, 1, _SPLINES - 2), 3, "edge")
    splines = BSpline(knots, np.eye(_SPLINES), 3)
    basis = splines(np.linspace(0, 1, POINTS))
    curvature = splines(np.linspace(0, 1, 20 * POINTS), nu=2)
    roughness = curvature.T @ curvature / len(curvature)
    fit = np.linalg.solve(basis.T @ basis + _ROUGHNESS_PENALTY * POINTS * roughness, basis.T)
    return np.asarray(basis @ fit, np.float32)


def smoothed_pitch_and_intensity(speech: Speech) -> Floats:
    """The two curves of functional data analysis (paper 1, section 2.2.3), end to end."""
    return np.concatenate([_spline_smoother() @ stretched(c) for c in clean_contours(speech)])


def low_frequency_contour(speech: Speech, name: str, bins: int) -> Floats:
    """A contour rebuilt from its mean and `bins` lowest frequencies (paper 2, section 3.2)."""
    contour = speech.relative_energy() if name == "energy" else speech.contour(name)
    if name == "f0":
        contour = np.where(contour > 0, semitones(contour), np.nan)
    return np.fft.irfft(np.fft.rfft(stretched(contour))[: bins + 1], POINTS).astype(np.float32)
