"""Whole files as one speaker's 16 kHz signal, conditioned as a live stream is."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamer.audio.conditioning import Conditioner, OffsetFilter
from streamer.audio.files import AudioFile
from streamer.audio.health import InputHealth
from streamer.errors import AffectError
from streamer.support.timebase import Floats


def signal_blocks(
    path: Path, channel: int | None = None, start: float = 0, end: float = np.inf
) -> Iterator[Floats]:
    with AudioFile(path) as file:
        conditioner = Conditioner(file.rate, file.channels, channel)
        health, offset = InputHealth(file.rate, file.channels), OffsetFilter()
        for block in file.blocks(start=start, end=end):
            yield offset.push(conditioner.push(health.check(block)[0])[:, 0])
        yield offset.push(conditioner.drain()[:, 0])


def read_clip(
    path: Path, channel: int | None = None, start: float = 0, end: float = np.inf
) -> Floats:
    return joined(list(signal_blocks(path, channel, start, end)), path, start)


def joined(blocks: list[Floats], path: Path, start: float) -> Floats:
    samples = np.concatenate(blocks)
    if not len(samples):
        raise AffectError(f"{path}: There is no audio" + (f" after {start} s." if start else "."))
    return samples
