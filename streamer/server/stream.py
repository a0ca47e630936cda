"""One connection to /stream, as the source of a session in a worker."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from streamer.audio.health import Origin
from streamer.audio.pcm import PcmDecoder, check_format
from streamer.audio.signatures import can_tell, container_of
from streamer.capture.source import Block, Item
from streamer.errors import AffectError
from streamer.protocol.events import error_event
from streamer.server.query import StreamQuery
from streamer.server.unpacking import Layout, Unpacker
from streamer.support.clocks import Moment, steady_time
from streamer.support.timebase import RATE

_SLICE_SECONDS = 0.5  # the most audio in one turn
_INBOX_SECONDS = 2.0  # beyond this the socket is not read, which slows the sender
_INBOX_ITEMS = 300
_UNDECODED_BYTES = 256 << 10
_UNKNOWN = (
    "The stream begins like no container that is taken: WAV, WebM, Ogg, MP3, FLAC, MP4 or such. "
    "Send it from its first byte. For bare samples, give their format and rate."
)


class StreamSource:
    """Its inbox is read in order, and never waited for. `wake` tells the worker to look at it.

    `channel` is the one to hear. Of a declared container, it is picked before the session sees it.
    """

    origin: Origin = "stream"

    def __init__(
        self,
        name: str,
        query: StreamQuery,
        channel: int | None,
        idle_seconds: float,
        wake: Callable[[], None],
    ) -> None:
        self.name, self.rate, self.channels, self.ending = name, query.rate, query.channels, ""
        self.picks_channel = query.format == "auto" and channel is not None
        if query.format == "auto":
            self.rate, self.channels = RATE, 1 if self.picks_channel else query.channels
        check_format(self.rate, self.channels, None if self.picks_channel else channel)
        self._layout = Layout(self.rate, self.channels, channel if self.picks_channel else None)
        self._pcm = None if query.format == "auto" else PcmDecoder(query.channels, query.format)
        self._unpacker: Unpacker | None = None
        self._head: bytearray | None = bytearray()  # until it is known what the bytes are
        self._inbox: deque[Item | AffectError] = deque()
        self._room = threading.Condition()
        self._frames = self._others = 0
        self._idle_seconds, self._wake = idle_seconds, wake
        self._arrived = Moment.now()
        self._last_heard = steady_time()
        self._is_complete = self._is_closed = self.is_interrupted = False
        self.waiting_since: float | None = None

    @property
    def waiting_seconds(self) -> float:
        return self._frames / self.rate

    @property
    def is_urgent(self) -> bool:
        return bool(self.is_interrupted or self._others or self._is_complete)

    @property
    def is_full(self) -> bool:
        is_clogged = self._unpacker and self._unpacker.waiting_bytes > _UNDECODED_BYTES
        return bool(is_clogged) or not self._has_room()

    def take_audio(self, data: bytes | bytearray, arrived: Moment) -> None:
        self._arrived, self._last_heard = arrived, steady_time()
        if self.ending:
            return
        if self._head is not None:
            self._head += data
            if can_tell(bytes(self._head[:8192])):
                self._decide()
        elif self._unpacker:
            self._unpacker.push(bytes(data), arrived)
        elif self._pcm:
            self._add(Block(self._pcm.push(bytes(data)), arrived))

    def take(self, item: Item) -> None:
        """A control, or an error to report."""
        self._last_heard = steady_time()
        if self._head and self._pcm:
            self._decide()
        if not self.ending:
            (self._unpacker.insert if self._unpacker else self._add)(item)

    def finish(self, reason: str) -> None:
        """Take no more. What has come is still read, but for undecoded bytes at a shutdown."""
        if self._head:
            self._decide()
        self.ending = self.ending or reason
        if self._unpacker:
            self._unpacker.finish(at_once=reason == "shutdown")
        else:
            self._is_complete = True

    def read(self, pace: float) -> list[Item] | None:
        with self._room:
            self._room.notify()
            if self._inbox:
                self._last_heard = steady_time()
                return [self._next_item()]
            if self._is_complete:
                return None
        if self.ending or steady_time() - self._last_heard < self._idle_seconds:
            return []
        self.finish("idle")
        return [error_event(AffectError(f"Nothing was sent for {self._idle_seconds:g} s.", "idle"))]

    def interrupt(self) -> None:
        self.is_interrupted = True
        self._wake()

    def close(self) -> None:
        with self._room:
            self._is_closed = True
            self._room.notify()
        if self._unpacker:
            self._unpacker.finish(at_once=True)

    def _decide(self) -> None:
        head, self._head = bytes(self._head or b""), None
        if kind := container_of(head):
            self._unpacker = Unpacker(kind, self._layout, self._deliver)
        elif not self._pcm:
            self._add(AffectError(_UNKNOWN, "bad_format"))
        self.take_audio(head, self._arrived)

    def _has_room(self) -> bool:
        return self.waiting_seconds <= _INBOX_SECONDS and len(self._inbox) <= _INBOX_ITEMS

    def _deliver(self, item: Item | AffectError | None) -> None:
        with self._room:
            self._room.wait_for(lambda: self._has_room() or self._is_closed)
            if self._is_closed and not isinstance(item, AffectError):
                raise AffectError("The session is over.")
            was_empty, self._is_complete = not self._inbox, item is None
            if item is not None:
                self._add(item)
        if was_empty or item is None:
            self._wake()

    def _add(self, item: Item | AffectError) -> None:
        with self._room:
            self._inbox.append(item)
            if isinstance(item, Block):
                self._frames += len(item.samples)
                self.waiting_since = self.waiting_since or (item.captured or self._arrived).steady
            else:
                self._others += 1

    def _next_item(self) -> Item:
        if not isinstance(first := self._inbox[0], Block):
            self._inbox.popleft()
            self._others -= 1
            if isinstance(first, AffectError):
                raise first
            return first
        parts, room, moment = [], int(_SLICE_SECONDS * self.rate), self._arrived
        while room > 0 and self._inbox and isinstance(block := self._inbox[0], Block):
            part, rest = block.samples[:room], block.samples[room:]
            self._inbox.popleft()
            self._inbox.extendleft([block._replace(samples=rest)] * bool(len(rest)))
            moment = Moment(*(t - len(rest) / self.rate for t in block.captured or moment))
            parts.append(part)
            room -= len(part)
            self._frames -= len(part)
        self.waiting_since = moment.steady if self._frames else None
        return Block(np.concatenate(parts), moment)
