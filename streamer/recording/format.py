"""The files of a recorded session."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from streamer.protocol.events import SessionStart

FORMAT = 1
HEADER_FILE, EVENTS_FILE, AUDIO_FILE = "header.json", "events.jsonl", "audio.wav"


class Header(msgspec.Struct, kw_only=True):
    """`start` names the source, the versions of the product and its models, and the settings.

    `speakers` gives the `channel` of each channel of the audio file.
    """

    format: int = FORMAT
    started: str
    audio: Literal["none", "original", "delexicalised"]
    speakers: list[int]
    start: SessionStart


@dataclass(frozen=True)
class RecordingOptions:
    """Where each session gets its folder, and whether its audio is kept."""

    folder: Path
    keep_audio: bool = False
