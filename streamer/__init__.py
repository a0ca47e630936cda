"""Valence, arousal and emotion of speech, in real time."""

import os

import lazy_loader

# onnxruntime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"

# Imported on first use, so that a websocket client or `affect --help` loads no models.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
