"""Voice quality from the harmonic model (paper 1, sections 2.3.2 and 2.3.3)."""

import math

import numpy as np

from streamer.support.compiling import compiled
from streamer.support.timebase import RATE, Floats

WINDOW = 1600  # holds five periods of the lowest voice
_MIN_SPAN = 400  # the paper's 25 ms
_PERIODS = 4
_TOP_HZ = 7600  # resamplers roll off above this
_SEARCH = 0.12  # of a period, on each side of where the next one is expected
_RESOLVED_HZ = 100  # below this the harmonics' peaks overlap, and the matched filter is more exact
_MAX_HNR_DB = 50.0


@compiled
def _phasors(step: float, count: int) -> tuple[Floats, Floats]:
    """cos and sin of ``step * t`` for t from 0, by rotation."""
    cos, sin = np.empty(count, np.float32), np.empty(count, np.float32)
    turn, point = complex(math.cos(step), math.sin(step)), 1 + 0j
    for t in range(count):
        cos[t], sin[t] = point.real, point.imag
        point *= turn
    return cos, sin


@compiled
def _fit(window: Floats, period: float, periods: int) -> tuple[Floats, Floats, float]:
    """Least-squares harmonic amplitudes, the model's middle period, and the HNR in dB.

    Under a Hann taper that spans whole periods the harmonics are orthogonal, so each is
    found by projection. Folding the frame about its centre halves the work.
    """
    centre, half, reach = WINDOW // 2, int(period * periods / 2) + 1, int(period / 2) + 1
    taper = _phasors(2 * math.pi / (period * periods), half)[0]
    even, odd = np.empty(half, np.float32), np.empty(half, np.float32)
    total, taper_sum = 0.0, 0.0
    for t in range(half):
        weight = (1 + taper[t]) * (0.5 if t else 0.25)
        later, earlier = window[centre + t], window[centre - t]
        even[t], odd[t] = weight * (later + earlier), weight * (later - earlier)
        total += weight * (later**2 + earlier**2)
        taper_sum += 2 * weight

    count = int(_TOP_HZ / RATE * period)
    amplitudes = np.empty(count, np.float32)
    turn_cos, turn_sin = _phasors(2 * math.pi / period, half)
    cos, sin = turn_cos.copy(), turn_sin.copy()
    even_part, odd_part = np.zeros(reach, np.float32), np.zeros(reach, np.float32)
    scale, explained = np.float32(2 / taper_sum), 0.0
    for harmonic in range(count):
        a, b = np.float32(0), np.float32(0)
        for t in range(half):
            a += even[t] * cos[t]
            b += odd[t] * sin[t]
        a, b = a * scale, b * scale
        for t in range(reach):
            even_part[t] += a * cos[t]
            odd_part[t] += b * sin[t]
        for t in range(half):
            c, s = cos[t], sin[t]
            cos[t], sin[t] = c * turn_cos[t] - s * turn_sin[t], s * turn_cos[t] + c * turn_sin[t]
        amplitudes[harmonic] = math.hypot(a, b)
        explained += float(a * a + b * b) / 2

    template = np.empty(2 * reach - 1, np.float32)
    for t in range(reach):
        template[reach - 1 + t] = even_part[t] + odd_part[t]
        template[reach - 1 - t] = even_part[t] - odd_part[t]

    # The fit also soaks up this share of the noise, which must not count as harmonic.
    soaked = 3 * count / (period * periods)
    total = total / taper_sum + 1e-20
    noise = max((total - explained) / (1 - soaked), total * 10 ** (-_MAX_HNR_DB / 10))
    return amplitudes, template, 10 * math.log10(max(total - noise, 0.05 * total) / noise)


@compiled
def _spread(values: Floats) -> float:
    """Standard deviation over mean, corrected for the bias of a few values."""
    count, mean = len(values), values.mean()
    squares = 0.0
    for value in values:
        squares += (value - mean) ** 2
    return math.sqrt(squares / (count - 1.5)) / (abs(mean) + 1e-12)


@compiled
def _perturbation(
    window: Floats, template: Floats, period: float, periods: int
) -> tuple[float, float, float]:
    """Jitter, shimmer and the mean period, from the peaks of a matched filter.

    The peaks' spacing gives the periods. Their heights are the least-squares amplitudes
    of the varying-amplitude model, with one basis function for each period.
    """
    length = len(template)
    # Centre the template on the glottal pulse, so that no pulse is split between two matches.
    pulse = np.argmax(np.abs(template)) - length // 2
    centred = np.empty(length, np.float32)
    for t in range(length):
        place = t + pulse - period * math.floor((t + pulse) / period)
        k = min(int(place), length - 2)
        centred[t] = template[k] + (place - k) * (template[k + 1] - template[k])

    search = int(_SEARCH * period) + 2
    count = periods + 1 - periods % 2
    count -= 2 * ((count + 1) * period + 2 * search + 4 > WINDOW)
    places, heights = np.empty(count, np.float32), np.empty(count, np.float32)
    matches = np.empty(2 * search + 1, np.float32)
    for index in range(count):
        first = WINDOW // 2 + pulse - length // 2 + round((index - count // 2) * period) - search
        for lag in range(len(matches)):
            piece, match = window[first + lag : first + lag + length], np.float32(0)
            for t in range(length):
                match += piece[t] * centred[t]
            matches[lag] = match
        k = int(np.argmax(matches[1:-1])) + 1
        left, right = matches[k - 1] - matches[k], matches[k + 1] - matches[k]
        shift = 0.5 * (left - right) / (left + right) if max(left, right) < 0 else 0.0
        places[index] = first + k + shift
        heights[index] = abs(matches[k] - 0.25 * (left - right) * shift)
    lengths = places[1:] - places[:-1]
    return _spread(lengths), _spread(heights), float(lengths.mean())


@compiled
def measure(signal: Floats, hop: int, pitch: Floats) -> Floats:
    """HNR (dB), H12 (dB), jitter and shimmer (fractions) per frame; zeros where unvoiced.

    Frame i is the `WINDOW` samples of `signal` from ``i * hop``.
    """
    out = np.zeros((len(pitch), 4), np.float32)
    for row in range(len(pitch)):
        if pitch[row] > 0:
            window, period = signal[row * hop : row * hop + WINDOW], RATE / pitch[row]
            periods = max(_PERIODS, round(_MIN_SPAN / period))
            amplitudes, template, out[row, 0] = _fit(window, period, periods)
            out[row, 2], out[row, 3], matched = _perturbation(window, template, period, periods)
            if pitch[row] < _RESOLVED_HZ and abs(matched / period - 1) < 0.03:
                amplitudes, _, out[row, 0] = _fit(window, matched, periods)
            out[row, 1] = 20 * math.log10((amplitudes[0] + 1e-12) / (amplitudes[1] + 1e-12))
    return out
