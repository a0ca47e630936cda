"""Valence, arousal and emotion of speech, in real time."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamer.errors import AffectError

if TYPE_CHECKING:
    from streamer.analysis.analyzer import Analyzer
    from streamer.analysis.engine import Engine
    from streamer.analysis.settings import Settings
    from streamer.client.connection import connect
    from streamer.pipeline.batch import analyze
    from streamer.recording.reading import Session, load_session

# onnxruntime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.3.0"
__all__ = [
    "AffectError",
    "Analyzer",
    "Engine",
    "Session",
    "Settings",
    "analyze",
    "connect",
    "load_session",
]

# Imported on first use, so that a websocket client or `affect --help` loads no models.
_HOMES = {
    "Analyzer": "analysis.analyzer",
    "analyze": "pipeline.batch",
    "Engine": "analysis.engine",
    "Settings": "analysis.settings",
    "connect": "client.connection",
    "Session": "recording.reading",
    "load_session": "recording.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamer' has no attribute '{name}'")
    return getattr(import_module(f"streamer.{_HOMES[name]}"), name)
