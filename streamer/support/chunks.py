"""An array that grows in chunks."""

import numpy as np

from streamer.support.timebase import Floats


class Chunks(list[Floats]):
    """Appending is cheap. The chunks are joined when they are read, and stay so."""

    def joined(self) -> Floats:
        if len(self) > 1:
            self[:] = [np.concatenate(self)]
        return self[0]
