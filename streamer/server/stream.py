"""One connection to /stream, as the source of a session."""

import asyncio
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from websockets import ConnectionClosed
from websockets.asyncio.server import ServerConnection

from streamer.audio.health import Origin
from streamer.audio.pcm import PcmDecoder
from streamer.capture.source import Block, Item
from streamer.errors import AffectError
from streamer.protocol.controls import (
    Control,
    End,
    Flush,
    Mark,
    Pause,
    Resume,
    Transcribe,
    parse,
    too_many,
)
from streamer.protocol.events import Error, error_event
from streamer.server.metrics import Metrics
from streamer.server.query import StreamQuery
from streamer.support.clocks import Moment, steady_time

_TURN_SECONDS = 0.05  # audio is gathered this long, since each turn has a fixed cost
_SLICE_SECONDS = 0.5  # the most audio in one turn
_BEHIND_SECONDS = 0.2  # of waiting audio, from which none is gathered
_INBOX_SECONDS = 2.0  # beyond this the socket is not read, which slows the sender
_INBOX_CONTROLS = 100
_LONGEST_WAIT = 0.5  # all that the session waits for interrupts a read, so it need not be shorter


@dataclass
class _Audio:
    data: bytearray
    arrived: Moment
    first_arrived: float


class StreamSource:
    """The event loop fills a bounded inbox; the session's thread works through it in order."""

    origin: Origin = "stream"

    def __init__(
        self, name: str, query: StreamQuery, idle_seconds: float, metrics: Metrics
    ) -> None:
        self.name, self.rate, self.channels, self.ending = name, query.rate, query.channels, ""
        self._idle_seconds, self._metrics = idle_seconds, metrics
        self._decoder = PcmDecoder(query.channels, query.format)
        self._bytes_per_second = query.rate * self._decoder.frame_bytes
        self._inbox: deque[_Audio | Control | Error] = deque()
        self._changed = threading.Condition()
        self._interrupted = self._is_gathering = False
        self._loop = asyncio.get_running_loop()
        self._drained: asyncio.Event | None = None
        self._last_heard = self._last_turn = steady_time()
        self._in_work_since: float | None = None

    async def receive(self, connection: ServerConnection) -> None:
        """Until it closes: the client's answer to a close lies behind whatever else it sent."""
        with suppress(ConnectionClosed):
            async for message in connection:
                with self._changed:
                    if not self.ending:
                        self._accept(message)
                    drained = self._drained = asyncio.Event() if self._is_full() else None
                if drained:
                    await drained.wait()
        self.finish("disconnected")

    def control(self, control: Control) -> None:
        """From a viewer."""
        with self._changed:
            if len(self._inbox) > _INBOX_CONTROLS:
                raise too_many()
            self._inbox.append(control)
            self._changed.notify()

    def finish(self, reason: str) -> None:
        """Take no more. What is in the inbox is still read."""
        with self._changed:
            self.ending = self.ending or reason
            self._make_room()
            self._changed.notify()

    def read(self, pace: float) -> list[Item] | None:
        if self._in_work_since:
            self._metrics.delay.observe(steady_time() - self._in_work_since)
            self._in_work_since = None
        with self._changed:
            self._is_gathering = True
            self._changed.wait_for(self._is_urgent, self._last_turn + _TURN_SECONDS - steady_time())
            self._is_gathering = False
            self._changed.wait_for(
                lambda: self._inbox or self._is_urgent(), min(_LONGEST_WAIT, self._idle_seconds)
            )
            self._interrupted, now = False, steady_time()
            if self._inbox:
                self._last_heard = self._last_turn = now
                item = self._next_item()
                self._make_room()
                return [item]
            if self.ending:
                return None
            if now - self._last_heard < self._idle_seconds:
                return []
            self.ending = "idle"
            return [
                error_event(AffectError(f"Nothing was sent for {self._idle_seconds:g} s.", "idle"))
            ]

    def interrupt(self) -> None:
        with self._changed:
            self._interrupted = True
            self._changed.notify()

    def close(self) -> None:
        self.finish("failed")

    def _accept(self, message: str | bytes) -> None:
        now = Moment.now()
        if isinstance(message, str):
            try:
                control = parse(message, (Flush, End, Mark, Pause, Resume, Transcribe))
                self.finish("finished") if isinstance(control, End) else self._inbox.append(control)
            except AffectError as error:
                self._inbox.append(error_event(error))
        elif self._inbox and isinstance(last := self._inbox[-1], _Audio):
            last.data += message
            last.arrived = now
        else:
            self._inbox.append(_Audio(bytearray(message), now, now.steady))
        if not self._is_gathering or self._is_urgent():
            self._changed.notify()

    def _waiting_seconds(self) -> float:
        waiting = sum(len(item.data) for item in self._inbox if isinstance(item, _Audio))
        return waiting / self._bytes_per_second

    def _is_urgent(self) -> bool:
        has_controls = any(not isinstance(item, _Audio) for item in self._inbox)
        return bool(
            self._interrupted
            or self.ending
            or has_controls
            or self._waiting_seconds() > _BEHIND_SECONDS
        )

    def _is_full(self) -> bool:
        is_full = len(self._inbox) > _INBOX_CONTROLS or self._waiting_seconds() > _INBOX_SECONDS
        return is_full and not self.ending

    def _make_room(self) -> None:
        if self._drained and not self._is_full():
            self._loop.call_soon_threadsafe(self._drained.set)
            self._drained = None

    def _next_item(self) -> Item:
        if not isinstance(audio := self._inbox[0], _Audio):
            self._inbox.popleft()
            return audio
        size = int(_SLICE_SECONDS * self._bytes_per_second)
        data = bytes(audio.data[:size])
        del audio.data[:size]
        if not audio.data:
            self._inbox.popleft()
            self._in_work_since = audio.first_arrived
        self._metrics.audio.inc(len(data) / self._bytes_per_second)
        spoken_later = len(audio.data) / self._bytes_per_second
        return Block(self._decoder.push(data), Moment(*(t - spoken_later for t in audio.arrived)))
