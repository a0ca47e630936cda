"""Files and standard input, as they come or paced like a microphone."""

import io
import queue
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamer.audio.files import AudioFile, file_name
from streamer.audio.pcm import PcmDecoder, SampleFormat
from streamer.capture.source import Block, Item, Moment, steady_time
from streamer.errors import AffectError
from streamer.support.timebase import Floats

STDIN = Path("-")
_BLOCK_SECONDS = 0.032


@dataclass(frozen=True)
class RawFormat:
    rate: int
    channels: int = 1
    sample_format: SampleFormat = "s16le"


class RawInput:
    """PCM without a header, with the interface of `AudioFile`."""

    duration = None

    def __init__(self, name: str, pipe: io.RawIOBase, layout: RawFormat) -> None:
        self.name, self.rate, self.channels = name, layout.rate, layout.channels
        self._pipe = pipe
        self._decoder = PcmDecoder(layout.channels, layout.sample_format)

    def blocks(self, seconds: float = 10) -> Iterator[Floats]:
        while data := self._pipe.read(int(seconds * self.rate + 1) * self._decoder.frame_bytes):
            yield self._decoder.push(data)

    def close(self) -> None:
        self._pipe.close()


def open_input(path: Path, raw: RawFormat | None = None) -> AudioFile | RawInput:
    pipe = None
    if path == STDIN:
        if sys.stdin.isatty():
            raise AffectError(
                "Standard input is a terminal. Pipe audio into it, or name a file.", "usage"
            )
        pipe = io.FileIO(sys.stdin.fileno(), closefd=False)
    if raw:
        return RawInput("stdin" if pipe else file_name(path), pipe or io.FileIO(path), raw)
    return AudioFile(path, pipe)


class InputSource:
    """A live source. A file plays in real time; a pipe goes as fast as it is filled."""

    def __init__(self, path: Path, raw: RawFormat | None = None, name: str | None = None) -> None:
        self._input = open_input(path, raw)
        self.name, self.rate, self.channels = (
            name or self._input.name,
            self._input.rate,
            self._input.channels,
        )
        self._paced = path != STDIN
        self._blocks: queue.Queue[list[Item] | AffectError | None] = queue.Queue(32)
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._fill, name="input", daemon=True)

    def read(self, pace: float) -> list[Item] | None:
        if not self._reader.ident:  # a file starts to play when someone listens
            self._reader.start()
        try:
            item = self._blocks.get(timeout=pace)
        except queue.Empty:
            return []
        if isinstance(item, AffectError):
            raise item
        return item

    def interrupt(self) -> None:
        with suppress(queue.Full):
            self._blocks.put_nowait([])

    def close(self) -> None:
        self._closed.set()
        while not self._blocks.empty():
            self._blocks.get_nowait()
        if self._paced and self._reader.ident:
            self._reader.join()

    def _fill(self) -> None:
        due = steady_time()
        try:
            for samples in self._input.blocks(_BLOCK_SECONDS):
                due = due + len(samples) / self.rate if self._paced else steady_time()
                time.sleep(max(0, due - steady_time()))
                if self._closed.is_set():
                    return
                self._blocks.put([Block(samples, Moment.at(due))])
            self._blocks.put(None)
        except (AffectError, OSError) as error:
            self._blocks.put(AffectError(str(error), "bad_input"))
        finally:
            self._input.close()
