"""The sample rate and frame step that all analysis shares."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
HOP = 160
FRAME_RATE = RATE // HOP

Floats = NDArray[np.float32]
