"""From any rate and channel count to one 16 kHz signal per speaker."""

import numpy as np
import soxr

from streamer.errors import AffectError
from streamer.support.compiling import compiled
from streamer.support.timebase import RATE, Floats

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4_000, 384_000, 64


def check_format(rate: int, channels: int, channel: int | None = None) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AffectError(
            f"A sample rate of {rate} Hz is outside the supported {MIN_RATE} to {MAX_RATE} Hz.",
            "bad_format",
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise AffectError(
            f"Audio may have 1 to {MAX_CHANNELS} channels, not {channels}.", "bad_format"
        )
    if channel is not None and not 0 <= channel < channels:
        raise AffectError(
            f"There is no channel {channel}: the audio has {channels}, counted from 0.",
            "bad_format",
        )


class Conditioner:
    """Mixes the channels, picks `channel`, or with `split` keeps them all."""

    def __init__(
        self, rate: int, channels: int, channel: int | None = None, split: bool = False
    ) -> None:
        check_format(rate, channels, channel)
        self.speakers = list(range(channels)) if split and channel is None else [channel or 0]
        self._channel = channel
        self._width = channels if channel is None else 1
        self._mix_state = np.zeros((3, channels)) if self._width > len(self.speakers) else None
        self._resampler = soxr.ResampleStream(rate, RATE, self._width) if rate != RATE else None

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        """(frames, channels) in, (frames, speakers) out. `last` drains the resampler."""
        if self._channel is not None:
            samples = samples[:, [self._channel]]
        samples = np.ascontiguousarray(samples)
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
            if last:
                self._resampler.clear()
        return samples if self._mix_state is None else _mix(samples, self._mix_state)

    def drain(self) -> Floats:
        width = self._width if self._channel is None else self._channel + 1
        return self.push(np.zeros((0, width), np.float32), last=True)


@compiled
def _mix(samples: Floats, state: np.ndarray) -> Floats:
    """Weigh channels by their recent power, and turn over those in opposite phase.

    A plain mean would halve speech that is on one channel, and cancel it in opposite phase.
    """
    previous, power, agreement = state[0], state[1], state[2]
    out = np.empty((len(samples), 1), np.float32)
    for t in range(len(samples)):
        first_change = samples[t, 0] - previous[0]
        mixed, total = 0.0, 0.0
        for channel in range(samples.shape[1]):
            change = samples[t, channel] - previous[channel]  # blind to a DC offset
            previous[channel] = samples[t, channel]
            power[channel] += (change * change + 1e-30 - power[channel]) / RATE
            agreement[channel] += (change * first_change + 1e-30 - agreement[channel]) / RATE
            correlation = agreement[channel] / np.sqrt(power[channel] * power[0])
            mixed += samples[t, channel] * power[channel] * min(1, max(-1, 5 * correlation + 3))
            total += power[channel]
        out[t, 0] = mixed / total
    return out


class OffsetFilter:
    """Removes a DC offset, with a high-pass at 5 Hz."""

    def __init__(self) -> None:
        self._state = np.zeros(2)

    def push(self, samples: Floats) -> Floats:
        return _subtract_mean(np.ascontiguousarray(samples), self._state)


@compiled
def _subtract_mean(samples: Floats, state: np.ndarray) -> Floats:
    mean, count = state[0], state[1]
    out = np.empty(len(samples), np.float32)
    for t in range(len(samples)):
        count = min(count + 1, 500.0)  # a plain mean at first, so that an offset leaves no click
        mean += (samples[t] - mean) * (1 / count)
        if abs(mean) < 1e-15:  # denormal numbers are slow
            mean = 0.0
        out[t] = samples[t] - mean
    state[0], state[1] = mean, count
    return out
