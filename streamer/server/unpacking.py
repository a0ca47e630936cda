"""Decoding a container as its bytes arrive, in a thread of its own."""

import io
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamer.audio.conditioning import Conditioner
from streamer.audio.files import AudioFile
from streamer.audio.pieces import Lost, Piece
from streamer.audio.resampling import resampler
from streamer.capture.source import Block, Item
from streamer.errors import AffectError
from streamer.support.clocks import Moment
from streamer.support.timebase import RATE, Floats

MAX_SOUNDLESS_BYTES = 32 << 20
MAX_UNSTREAMABLE_BYTES = 1 << 30
_TRAILER_BYTES = 1 << 20  # of tags and indexes, after the last sound
_ITEM_BYTES = 4096  # that a control counts as, while it waits
_BLOCK_SECONDS = 0.04
_MAX_SAMPLES_A_SECOND = 8 * 192_000


class Layout(NamedTuple):
    """The form that the session expects. `channel` picks one of the container's."""

    rate: int
    channels: int
    channel: int | None


class Unpacker(io.RawIOBase):
    """`deliver` gets the audio, and the other items in their places. It may block, for a while.

    Its last call is with None, or with the failure.
    """

    def __init__(
        self, kind: str, layout: Layout, deliver: Callable[[Item | AffectError | None], None]
    ) -> None:
        self.waiting_bytes = 0
        self._kind, self._layout, self._deliver = kind, layout, deliver
        self._inbox: deque[tuple[bytes, Moment] | list[Item] | None] = deque()
        self._changed = threading.Condition()
        self._unread, self._arrived = memoryview(b""), Moment.now()
        self._soundless = 0
        self._is_over = False
        threading.Thread(target=self._run, name="unpacking", daemon=True).start()

    def push(self, data: bytes, arrived: Moment) -> None:
        self._put((data, arrived), len(data))

    def insert(self, item: Item) -> None:
        self._put([item], _ITEM_BYTES)

    def finish(self, *, at_once: bool = False) -> None:
        with self._changed:
            if at_once:
                self._inbox.clear()
            self._put(None, 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread and not self._is_over:
            with self._changed:
                self._changed.wait_for(lambda: self._inbox)
                taken = self._inbox.popleft()
                self.waiting_bytes -= len(taken[0]) if isinstance(taken, tuple) else _ITEM_BYTES
            if isinstance(taken, tuple):
                self._unread, self._arrived = memoryview(taken[0]), taken[1]
            elif taken:
                self._deliver(taken[0])
            self._is_over = taken is None
        # FFmpeg would look for a header, or for the next frame, for ever.
        count = min(len(buffer), len(self._unread)) * (self._soundless < MAX_SOUNDLESS_BYTES)
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        self._soundless += count
        return count

    def _put(self, entry: tuple[bytes, Moment] | list[Item] | None, size: int) -> None:
        with self._changed:
            self._inbox.append(entry)
            self.waiting_bytes += size
            self._changed.notify()

    def _run(self) -> None:
        try:
            with ExitStack() as cleanup:
                source = self._mp4(cleanup) if self._kind == "mp4" else self
                file = cleanup.enter_context(AudioFile(Path("The stream"), source, kind=self._kind))
                for piece in _converted(file, self._layout):
                    self._soundless = 0
                    self._deliver(
                        piece if isinstance(piece, tuple) else Block(piece, self._arrived)
                    )
            self._check_end()
            self._deliver(None)
        except AffectError as error:
            self._deliver(AffectError(str(error), "bad_format"))
        except Exception:  # whatever it was, it must cost this stream alone
            self._deliver(
                AffectError(f"The stream cannot be decoded as {self._kind}.", "bad_format")
            )

    def _check_end(self) -> None:
        """A container can be over before its sender is, whose messages still count."""
        while self.read(1 << 16):
            pass
        if self._soundless >= _TRAILER_BYTES:
            raise AffectError(
                f"{self._soundless} bytes of the stream hold no sound. "
                "Send one container on each connection."
            )

    def _mp4(self, cleanup: ExitStack) -> io.RawIOBase:
        """Most recorders put the index last. Such a file is gathered, unnamed, until whole."""
        head, box = bytearray(), 0
        while bytes(head[box + 4 : box + 8]) not in (b"moov", b"moof", b"mdat"):
            size = int.from_bytes(head[box : box + 4])
            if len(head) >= box + 8 and size >= 8:
                box += size
            elif len(head) >= box + 8 or not (more := self.read(1 << 16)):
                break
            else:
                head += more
        if head[box + 4 : box + 8] != b"mdat":
            self._unread = memoryview(bytes(head + self._unread))
            return self
        whole = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        while head:
            whole.write(head)
            if whole.tell() > MAX_UNSTREAMABLE_BYTES:
                raise AffectError("An MP4 with its index last may have 1 GiB. Use `affect send`.")
            self._soundless, head = 0, bytearray(self.read(1 << 20) or b"")
        whole.seek(0)
        return whole


def _converted(file: AudioFile, layout: Layout) -> Iterator[Piece]:
    """Mixed and resampled just as `affect analyze` would."""
    if file.rate * file.channels > _MAX_SAMPLES_A_SECOND:
        raise AffectError(f"{file.channels} channels at {file.rate} Hz are too many to stream.")
    if (file.rate, file.channels) == layout[:2] and layout.channel is None:
        yield from file.pieces(_BLOCK_SECONDS)
        return
    split = file.channels == layout.channels
    conditioner = Conditioner(file.rate, file.channels, layout.channel, split)
    back = resampler(RATE, layout.channels, layout.rate)

    def fitted(signals: Floats, *, last: bool = False) -> Floats:
        signals = np.repeat(signals, layout.channels // signals.shape[1], axis=1)
        return back.push(signals, last=last) if back else signals

    for piece in file.pieces(_BLOCK_SECONDS):
        if isinstance(piece, Lost):
            yield fitted(conditioner.drain(), last=True)
            yield piece._replace(frames=round(piece.frames * layout.rate / file.rate))
        else:
            yield piece if isinstance(piece, tuple) else fitted(conditioner.push(piece))
    yield fitted(conditioner.drain(), last=True)
