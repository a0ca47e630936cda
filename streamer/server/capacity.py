"""How many real-time streams a computer carries, from the speed of its encoder."""

import time

import numpy as np

from streamer.voice.features.encoder import BLOCK, Encoder

# Streams a core, by recogniser, where a block takes `_BLOCK_SECONDS`: see docs/figures.md.
_STREAMS = {None: 30, "moonshine": 7, "vosk": 3, "sphinx": 3}
_BLOCK_SECONDS = 0.02
_MOST_GAIN = 2.25  # the sockets and the Python do not get faster as the networks do


def streams_per_core(encoder: Encoder, recognizer: str | None) -> int:
    block, seconds = np.random.default_rng(0).standard_normal(BLOCK, np.float32), []
    for _ in range(3):
        began = time.thread_time()
        encoder.encode(block, 0)
        seconds.append(max(1e-3, time.thread_time() - began))
    return max(1, round(_STREAMS[recognizer] * min(_MOST_GAIN, _BLOCK_SECONDS / min(seconds))))
