"""Changing a stream's sample rate, with little delay."""

from typing import Protocol

import numpy as np

from streamer.support.timebase import RATE, Floats

# At 8 kHz this looks 8 ms ahead, and passes what lies below 3.7 kHz.
_SHORT_FILTER = {"filter_size": "128", "cutoff": "0.96", "kaiser_beta": "10"}


class Resampler(Protocol):
    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        """(frames, channels) in and out. After the `last`, it starts afresh."""


def resampler(rate: int, channels: int, to: int = RATE) -> Resampler | None:
    """soxr is the faster, but works in blocks that last over 100 ms at a telephone's rate."""
    if rate == to:
        return None
    return _Polyphase(rate, channels, to) if rate < RATE else _Soxr(rate, channels, to)


class _Soxr:
    def __init__(self, rate: int, channels: int, to: int) -> None:
        import soxr

        self._stream = soxr.ResampleStream(rate, to, channels)

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        resampled: Floats = self._stream.resample_chunk(samples, last)
        if last:
            self._stream.clear()
        return resampled


class _Polyphase:
    def __init__(self, rate: int, channels: int, to: int) -> None:
        self._rate, self._channels, self._to = rate, channels, to
        self._start()

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        import av

        columns = []
        for each, column in zip(self._filters, samples.T, strict=True):
            frames = []
            if len(column):
                frame = av.AudioFrame.from_ndarray(column.copy()[None], "flt", "mono")
                frame.sample_rate = self._rate
                frames += each.resample(frame)
            frames += each.resample(None) if last else []
            columns.append(np.concatenate([column[:0], *(out.to_ndarray()[0] for out in frames)]))
        if last:
            self._start()
        return np.column_stack(columns)

    def _start(self) -> None:
        import av

        self._filters = [
            av.AudioResampler("flt", "mono", self._to, options=_SHORT_FILTER, threads=1)
            for _ in range(self._channels)
        ]
