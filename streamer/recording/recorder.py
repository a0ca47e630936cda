"""Writing a session to disk as it happens."""

import io
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from streamer.audio.wav import GrowingWav, write_all
from streamer.errors import AffectError
from streamer.protocol.events import PASSING, Event, SessionStart, encode
from streamer.recording.format import (
    AUDIO_FILE,
    EVENTS_FILE,
    HEADER_FILE,
    UNFINISHED,
    Header,
    RecordingOptions,
    encode_header,
)
from streamer.support.clocks import iso
from streamer.support.outputs import owner_only, safe_name
from streamer.support.timebase import Floats
from streamer.voice.delexicalizer import Delexicalizer


class Recorder:
    """A sink. After the first failure to write it stops, and `failure` says why."""

    def __init__(
        self, recording: RecordingOptions, start: SessionStart, channels: list[int]
    ) -> None:
        header = Header(
            started=start.time or iso(time.time()),
            audio="none"
            if not recording.keep_audio
            else "delexicalised"
            if start.settings["private"]
            else "original",
            speakers=channels,
            start=start,
            file=recording.file,
        )
        stamp = header.started[:19].replace(":", "-")
        self.folder = recording.folder / f"{stamp}Z-{safe_name(start.source)}-{start.session[:8]}"
        self.failure: str | None = None
        self._files: list[io.FileIO] = []
        self._audio: GrowingWav | None = None
        self._masks = (
            [Delexicalizer() for _ in header.speakers] if header.audio == "delexicalised" else []
        )
        self._heard = self._stored = 0
        with self._writing():
            recording.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._make_folder(header)
            self._log = self._open(self.folder / EVENTS_FILE)
            if header.audio != "none":
                self._audio = GrowingWav(self._open(self.folder / AUDIO_FILE), len(header.speakers))
        if self.failure:
            self.close()
            raise AffectError(self.failure, "recording_failed")

    def send(self, events: list[Event]) -> None:
        lines = [encode(event) + b"\n" for event in events if event.type not in PASSING]
        if lines and not self.failure:
            with self._writing():
                write_all(self._log, b"".join(lines))

    def hear(self, position: int, signals: Floats) -> None:
        if not self._audio or self.failure:
            return
        self._stored += position - self._heard  # a long gap is jumped over
        self._heard = position + len(signals)
        if self._masks:
            pairs = zip(self._masks, signals.T, strict=True)
            signals = np.column_stack([mask.push(signal) for mask, signal in pairs])
        self._store(self._audio, signals)

    def close(self) -> None:
        with ExitStack() as closing, self._writing():
            for file in self._files:
                closing.callback(file.close)
            if self._audio and self._masks and not self.failure:
                self._store(self._audio, np.column_stack([mask.finish() for mask in self._masks]))
            if self._audio:
                self._audio.close()
            for file in self._files:
                os.fsync(file.fileno())

    def _store(self, audio: GrowingWav, signals: Floats) -> None:
        with self._writing():
            audio.write(self._stored, signals)
        self._stored += len(signals)

    def _make_folder(self, header: Header) -> None:
        """A folder that can be seen always opens as a session."""
        hidden = self.folder.with_name(f".{self.folder.name}{UNFINISHED}")
        hidden.mkdir(mode=0o700)
        (hidden / EVENTS_FILE).touch(0o600)
        with io.FileIO(hidden / HEADER_FILE, "x", opener=owner_only) as file:
            write_all(file, encode_header(header))
        hidden.rename(self.folder)

    def _open(self, path: Path) -> io.FileIO:
        file = io.FileIO(path, "w", opener=owner_only)
        self._files.append(file)
        return file

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or f"Cannot record in {self.folder}: {error.strerror}."
