"""One connection to /stream."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.server import ServerConnection

from streamer.audio.pcm import PcmDecoder
from streamer.capture.source import Block, Moment, steady_time
from streamer.errors import AffectError
from streamer.pipeline.session import LAST_WORDS_SECONDS, RunningSession
from streamer.protocol.controls import Control, End, Flush, Mark, Pause, Resume, parse, too_many
from streamer.protocol.events import Event
from streamer.server.hub import Viewer
from streamer.server.query import StreamQuery
from streamer.server.server import error_event

if TYPE_CHECKING:
    from streamer.server.streams import Streams

_TURN_SECONDS = 0.05  # audio is gathered this long, since each turn has a fixed cost
_SLICE_SECONDS = 0.5  # the most audio in one turn
_INBOX_SECONDS = 2.0  # beyond this the socket is not read, which slows the sender
_INBOX_CONTROLS = 100
_UNREAD_BYTES = 16 << 20  # hours of events, for a client that sends everything before it reads


@dataclass
class _Audio:
    data: bytearray
    arrived: Moment
    first_arrived: float


class Stream:
    """One task reads the socket into a bounded inbox; another works through it in order."""

    def __init__(
        self,
        streams: "Streams",
        connection: ServerConnection,
        query: StreamQuery,
        name: str,
        session: RunningSession,
    ) -> None:
        self.session = session
        self._streams, self._server, self._name = streams, streams.server, name
        self._viewer = Viewer(connection, query.wanted | {"error", "session.end"}, _UNREAD_BYTES)
        self._decoder = PcmDecoder(query.channels, query.format)
        self._bytes_per_second = query.rate * self._decoder.frame_bytes
        self._inbox: deque[_Audio | Control | AffectError] = deque()
        self._filled, self._drained = asyncio.Event(), asyncio.Event()
        self._reason: str | None = None
        self._last_heard = steady_time()

    def control(self, control: Control) -> None:
        if len(self._inbox) > _INBOX_CONTROLS:
            raise too_many()
        self._put(control)

    def finish(self, reason: str) -> None:
        self._reason = self._reason or reason
        self._filled.set()

    async def run(self) -> None:
        reading = asyncio.create_task(self._read())
        try:
            self._publish(self.session.opening)
            await self._work()
            await self._conclude()
        finally:
            reading.cancel()
            del self._server.controllers[self._name]
            self._server.retire(self._name)
        code = {"shutdown": CloseCode.GOING_AWAY}.get(self._reason or "", CloseCode.NORMAL_CLOSURE)
        discarding = asyncio.create_task(self._discard())
        await self._viewer.dismiss(
            code, self._reason or "", patience=2 if self._streams.stopping else 30
        )
        await discarding

    def _put(self, item: _Audio | Control | AffectError) -> None:
        self._inbox.append(item)
        self._filled.set()

    def _publish(self, events: list[Event]) -> None:
        self._server.publish(self._name, events, self._viewer)

    async def _discard(self) -> None:
        """The client's answer to a close lies behind whatever else it sent."""
        with suppress(ConnectionClosed):
            async for _ in self._viewer.connection:
                pass

    async def _read(self) -> None:
        with suppress(ConnectionClosed):
            async for message in self._viewer.connection:
                if self._reason:
                    return
                self._accept(message)
                while self._is_full():
                    self._drained.clear()
                    await self._drained.wait()
        self.finish("disconnected")

    def _is_full(self) -> bool:
        waiting = sum(len(item.data) for item in self._inbox if isinstance(item, _Audio))
        return (
            waiting > _INBOX_SECONDS * self._bytes_per_second or len(self._inbox) > _INBOX_CONTROLS
        )

    def _accept(self, message: str | bytes) -> None:
        now = Moment.now()
        self._last_heard = now.steady
        if isinstance(message, bytes):
            if self._inbox and isinstance(last := self._inbox[-1], _Audio):
                last.data += message
                last.arrived = now
            else:
                self._put(_Audio(bytearray(message), now, now.steady))
            return
        try:
            control = parse(message, (Flush, End, Mark, Pause, Resume))
        except AffectError as error:
            self._put(error)
        else:
            self.finish("finished") if isinstance(control, End) else self._put(control)

    async def _work(self) -> None:
        session, idle_seconds = self.session, self._streams.limits.idle_seconds
        while self._inbox or not self._reason:
            began = steady_time()
            if session.should_wait and not self._streams.stopping:
                await asyncio.sleep(0.02)
            elif self._inbox:
                await self._take_turn()
                self._drained.set()
                self._last_heard = steady_time()
                if not session.ahead and not self._reason and not self._is_behind():
                    await asyncio.sleep(began + _TURN_SECONDS - steady_time())
            elif began - self._last_heard >= idle_seconds:
                self._put(AffectError(f"Nothing was sent for {idle_seconds:g} s.", "idle"))
                self.finish("idle")
            else:
                self._filled.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(
                        0.02 if session.analyzer.awaiting_words else min(1, idle_seconds)
                    ):
                        await self._filled.wait()
            if session.analyzer.awaiting_words:
                self._publish(await self._streams.compute(session.poll))

    def _is_behind(self) -> bool:
        head = self._inbox[0] if self._inbox else None
        return bool(head) and (
            not isinstance(head, _Audio) or len(head.data) > 0.2 * self._bytes_per_second
        )

    async def _take_turn(self) -> None:
        session, item = self.session, self._inbox[0]
        if not isinstance(item, _Audio):
            self._inbox.popleft()
            work = (
                partial(session.control, item)
                if isinstance(item, Control)
                else partial(session.report, error_event(item))
            )
            self._publish(await self._streams.compute(work))
            return
        size = int(_SLICE_SECONDS * self._bytes_per_second)
        data = bytes(item.data[:size])
        del item.data[:size]
        if not item.data:
            self._inbox.popleft()
        # What is still in the inbox was spoken after this slice.
        block = Block(
            self._decoder.push(data),
            Moment(*(t - len(item.data) / self._bytes_per_second for t in item.arrived)),
        )
        self._publish(
            await self._streams.compute(partial(session.take, block), ahead=session.ahead)
        )
        self._server.metrics.audio.inc(len(data) / self._bytes_per_second)
        if not session.ahead:
            self._server.metrics.delay.observe(steady_time() - item.first_arrived)

    async def _conclude(self) -> None:
        session, compute = self.session, self._streams.compute
        self._publish(await compute(partial(session.control, Flush())))
        give_up_at = steady_time() + LAST_WORDS_SECONDS
        while session.analyzer.awaiting_words and not (
            self._streams.stopping and steady_time() > give_up_at
        ):
            await asyncio.sleep(0.02)
            self._publish(await compute(session.poll))
        self._publish(await compute(partial(session.end, self._reason or "finished")))
