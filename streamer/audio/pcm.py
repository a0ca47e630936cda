"""Raw PCM bytes to samples."""

from typing import Literal

import numpy as np

from streamer.support.timebase import Floats

SampleFormat = Literal["s16le", "f32le"]


def as_floats(samples: np.ndarray) -> Floats:
    """Floats as they are, integers scaled from their type's range to -1..1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    half_range = 2 ** (8 * samples.dtype.itemsize - 1)
    scaled = samples.astype(np.float32) / np.float32(half_range)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


class PcmDecoder:
    """Takes bytes cut anywhere, even inside a sample."""

    def __init__(self, channels: int, sample_format: SampleFormat) -> None:
        self._channels = channels
        self._type = np.dtype("<i2" if sample_format == "s16le" else "<f4")
        self._rest = b""
        self.frame_bytes = channels * self._type.itemsize

    def push(self, data: bytes) -> Floats:
        data = self._rest + data
        whole = len(data) - len(data) % self.frame_bytes
        self._rest = data[whole:]
        return as_floats(np.frombuffer(data[:whole], self._type)).reshape(-1, self._channels)
