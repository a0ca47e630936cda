"""The probability of speech in each 32 ms, from Silero VAD."""

import numpy as np

from streamer.support.onnx import Network
from streamer.support.timebase import Floats
from streamer.voice.frames.framing import Framer

STEP = 512
_CONTEXT = 64

# Silero misses very quiet speech, so input whose recent peak is below this is turned up.
_AUDIBLE_RMS = 0.008
_MAX_GAIN = 30.0
_PEAK_DECAY = 0.995


class SpeechDetector:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._framer = Framer(_CONTEXT + STEP, STEP, _CONTEXT)
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._peak = 0.0

    def push(self, samples: Floats) -> list[tuple[float, float]]:
        """The probability of speech and the RMS level of each completed step."""
        windows = self._framer.push(samples)
        if not len(windows):
            return []
        levels = np.sqrt(np.square(windows).mean(axis=1)).tolist()
        gains = np.empty((len(levels), 1), np.float32)
        for index, level in enumerate(levels):
            self._peak = max(level, self._peak * _PEAK_DECAY, _AUDIBLE_RMS / _MAX_GAIN)
            gains[index] = max(1.0, _AUDIBLE_RMS / self._peak)
        probabilities, self._hidden, self._cell = self._network.run(
            input=windows * gains, h=self._hidden, c=self._cell
        )
        return list(zip(probabilities.ravel().tolist(), levels, strict=True))
