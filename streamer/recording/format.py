"""The files of a recorded session."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from streamer.protocol.events import SessionStart

FORMAT = 1
HEADER_FILE, EVENTS_FILE, AUDIO_FILE = "header.json", "events.jsonl", "audio.wav"
UNFINISHED = ".new"  # ends the hidden name of a folder until its header is whole


class Analysed(msgspec.Struct):
    """A file: its path from the folder of sessions, and a digest of it and all the settings."""

    path: str
    digest: str


class Header(msgspec.Struct, kw_only=True):
    """`start` names the source, the versions of the product and its models, and the settings.

    `speakers` gives the `channel` of each channel of the audio file.
    """

    format: int = FORMAT
    started: str
    audio: Literal["none", "original", "delexicalised"]
    speakers: list[int]
    start: SessionStart
    file: Analysed | None = None


@dataclass(frozen=True)
class RecordingOptions:
    """Where each session gets its folder, and whether its audio is kept."""

    folder: Path
    keep_audio: bool = False
    file: Analysed | None = None


def encode_header(header: Header) -> bytes:
    return msgspec.json.format(msgspec.json.encode(header)) + b"\n"
