"""Loading the compiled loops before they are needed. The first run compiles them."""

import logging
import sys
from contextlib import AbstractContextManager
from importlib import import_module

import numpy as np
from numba.core import event

from streamer.audio.conditioning import Conditioner, OffsetFilter
from streamer.support.timebase import RATE
from streamer.voice.features import prosody
from streamer.voice.features.speech import Speech, speech_span

log = logging.getLogger(__name__)

_LOOPS = {"_mix": "mixing", "_decode": "pitch", "measure": "voice quality"}


class _Progress(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: event.Event) -> None:
        if (name := compiling.data["dispatcher"].__name__) in _LOOPS:
            step = list(_LOOPS).index(name) + 1
            log.info(
                "Compiling for this computer, once (%d/%d): %s", step, len(_LOOPS), _LOOPS[name]
            )

    def on_end(self, compiling: event.Event) -> None:
        """Only starts are shown."""


def showing_compilation() -> AbstractContextManager[None]:
    if "scipy.linalg" not in sys.modules:
        # numba would load SciPy's BLAS, which no loop here uses, for 20 MB and a tenth of a second.
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]
    shown: AbstractContextManager[None] = event.install_listener("numba:compile", _Progress())
    return shown


def warm_up() -> None:
    with showing_compilation():
        mixed = Conditioner(RATE, 2).push(np.zeros((RATE // 5, 2), np.float32))
        prosody.summarise(Speech.of(OffsetFilter().push(mixed[:, 0])))
        speech_span(mixed[:, 0], 0)
