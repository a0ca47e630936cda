"""All frame measurements of one stream, as a table that grows."""

import numpy as np

from streamer.support.jobs import Spread
from streamer.support.timebase import HOP, Floats
from streamer.voice.frames import harmonics, spectral
from streamer.voice.frames.framing import Framer, in_batches
from streamer.voice.frames.likelihood import LearnedLikelihood
from streamer.voice.frames.pitch import LOOK_AHEAD, LikelihoodKind, PitchTracker

COLUMNS = ("f0", "hnr", "h12", "jitter", "shimmer", *spectral.COLUMNS)
COLUMN = {name: index for index, name in enumerate(COLUMNS)}

_MARGIN = (harmonics.WINDOW - spectral.WINDOW) // 2


class FrameTracker:
    """Gives a row of `COLUMNS` per 10 ms; row i is centred on sample ``i * HOP``."""

    def __init__(
        self, likelihood: LikelihoodKind = LearnedLikelihood, spread: Spread = map
    ) -> None:
        self._pitch, self._spread = PitchTracker(likelihood=likelihood, spread=spread), spread
        self._pending = np.zeros(harmonics.WINDOW // 2, np.float32)

    def push(self, samples: Floats) -> Floats:
        """The rows that these samples complete."""
        pitch = self._pitch.push(samples)
        signal = np.concatenate((self._pending, samples), dtype=np.float32)
        self._pending = signal[len(pitch) * HOP :]
        centres = Framer(spectral.WINDOW, HOP, 0).push(signal[_MARGIN:], len(pitch))
        shapes = self._spread(spectral.measure, in_batches(centres) or [centres])
        qualities = harmonics.measure(signal, HOP, pitch)
        return np.column_stack((pitch, qualities, np.concatenate(list(shapes))))

    def finish(self) -> Floats:
        """The rows that were still waiting for their look-ahead."""
        return self.push(np.zeros(LOOK_AHEAD - 1, np.float32))
