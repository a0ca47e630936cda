"""Reading audio and video files in pieces, with FFmpeg's decoders."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from streamer.audio.conditioning import check_format
from streamer.errors import AffectError
from streamer.support.timebase import Floats

SUFFIXES = frozenset(
    ".wav .flac .mp3 .ogg .oga .opus .m4a .aac .aif .aiff .caf .wma .amr .3gp .w64 .au .sph "
    ".mp4 .mov .mkv .webm .avi".split()
)
# Before release 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def file_name(path: Path) -> str:
    """As valid Unicode, which a name in another encoding is not."""
    return os.fsencode(path).decode(errors="replace")


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the audio files in and below folders."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            item
            for item in path.rglob("*")
            if item.suffix.lower() in SUFFIXES and not item.name.startswith(".")
        )
        if not inside:
            raise AffectError(f"{path}: this folder holds no audio files.", "bad_input")
        found += inside
    return found


class AudioFile:
    """The first sound track of a file, or of `pipe`, at its own rate and channel count."""

    def __init__(self, path: Path, pipe: io.RawIOBase | None = None) -> None:
        self.name = "stdin" if pipe else file_name(path)
        # A playlist must not make FFmpeg reach the network.
        options = {"protocol_whitelist": "file"}
        if pipe:  # a live pipe cannot wait for seconds of probing
            options |= {"probesize": "32", "max_probe_packets": "1", "max_size": "1024"}
        elif path.suffix.lower() == ".wav":  # probing would cost a third of a short clip's time
            options |= {"probesize": "32", "max_probe_packets": "1", "max_size": "32768"}
        try:
            self._container = av.open(
                pipe or str(path.absolute()), "r", options=options, **_LENIENT_TAGS
            )
        except (av.FFmpegError, OSError) as error:
            raise self._unreadable(error) from error
        try:
            if not self._container.streams.audio:
                raise AffectError("There is no sound track.")
            self._stream = self._container.streams.audio[0]
            if self._stream.codec_context is None or (not pipe and self._is_misread(path)):
                raise AffectError("Its sample format cannot be decoded. Save it as 16-bit WAV.")
            decoder = self._stream.codec_context
            self.rate, self.channels = decoder.sample_rate, decoder.channels
            check_format(self.rate, self.channels)
        except AffectError as error:
            self.close()
            raise AffectError(f"{self.name}: {error}", "bad_input") from error
        length = self._container.duration
        self.duration = length / av.time_base if length else None

    def blocks(
        self, seconds: float = 10, start: float = 0, end: float = np.inf
    ) -> Iterator[Floats]:
        """(frames, channels) arrays of about `seconds` each, from `start` to `end`."""
        first = round(start * self.rate)
        last = round(min(end, 1e12) * self.rate)
        position = None
        if start > 2:  # decoders need a run-up
            self._container.seek(int((start - 1) * av.time_base))
        try:
            for time, block in self._decoded(max(1, int(seconds * self.rate))):
                if position is None:
                    position = round(time * self.rate) if start > 2 else 0
                wanted = block[max(0, first - position) : last - position]
                if len(wanted):
                    yield wanted
                position += len(block)
                if position >= last:
                    return
        except (av.FFmpegError, ValueError) as error:
            raise self._unreadable(error) from error

    def _decoded(self, size: int) -> Iterator[tuple[float, np.ndarray]]:
        origin = float((self._stream.start_time or 0) * (self._stream.time_base or 0))
        packer = av.AudioResampler("flt", rate=self.rate, frame_size=size)
        for packed in self._packed(packer):
            yield (packed.time or 0) - origin, packed.to_ndarray().reshape(-1, self.channels)

    def _packed(self, packer: av.AudioResampler) -> Iterator[av.AudioFrame]:
        failure = None
        for packet in self._container.demux(self._stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError as error:
                # Tags and cut-off frames end many sound files; damage before the end is a fault.
                failure = error
                continue
            if failure and frames and packet.size:
                yield from packer.resample(None)
                raise failure
            for frame in frames:
                yield from packer.resample(frame)
        yield from packer.resample(None)

    def _is_misread(self, path: Path) -> bool:
        """FFmpeg turns big-endian WAV, and 24 bits stored in four bytes, into noise."""
        codec = self._stream.codec_context.name
        if codec == "pcm_f24le":
            return True
        if codec not in ("pcm_s24le", "pcm_s32le", "pcm_f32le") or not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"RIFX"

    def _unreadable(self, error: Exception) -> AffectError:
        if isinstance(error, OSError) and error.errno in (2, 13, 21):
            cause = f"{error.strerror}. Check the path."
        elif self.name == "stdin":
            cause = "This is not a WAV stream. For raw PCM, give its --rate."
        else:
            cause = (
                "This is not audio that can be decoded, or it is damaged. Export it again as WAV."
            )
        return AffectError(f"{self.name}: {cause}", "bad_input")

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
