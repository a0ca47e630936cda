"""All the streams of a server: admitting them, and carrying each to a worker and back."""

import asyncio
import logging
import secrets
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Self

from msgspec.structs import replace
from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.server import ServerConnection

from streamer.errors import AffectError
from streamer.protocol.controls import End, Flush, Mark, Pause, Resume, Transcribe, parse
from streamer.protocol.events import error_event
from streamer.server import link
from streamer.server.admission import Service
from streamer.server.board import Controller
from streamer.server.hub import Viewer
from streamer.server.messages import Message
from streamer.server.offer import Offer
from streamer.server.query import StreamQuery, parse_query
from streamer.server.server import Server
from streamer.server.workers import Line, Workers

log = logging.getLogger(__name__)

_UNREAD_BYTES = 16 << 20  # hours of events, for a client that sends everything before it reads
_REMEMBERED_PAUSES = 10_000
_CLOSE_CODES = {
    "shutdown": CloseCode.GOING_AWAY,
    "failed": CloseCode.TRY_AGAIN_LATER,
    "lost": CloseCode.TRY_AGAIN_LATER,
    "refused": CloseCode.POLICY_VIOLATION,
}


class Streams:
    """Entering it starts the workers. Leaving it sends what is open, and ends every stream."""

    def __init__(
        self, server: Server, offer: Offer, *, workers: int, max_streams: int | None
    ) -> None:
        self.failure: str | None = None
        self._server, self.max_streams = server, max_streams or 0
        self._workers = Workers(workers, offer, server.metrics)
        self._running: set[asyncio.Task[None]] = set()
        self._paused_names: deque[str] = deque(maxlen=_REMEMBERED_PAUSES)
        self._started, self._stopping = asyncio.Event(), False
        keeps_audio = bool(offer.recording and offer.recording.keep_audio)
        server.on_stream = self._serve
        server.service = Service("", True, bool(offer.recording), keeps_audio)
        server.metrics.streams.set_function(lambda: len(self._running))

    async def __aenter__(self) -> Self:
        try:
            capacity = await self._workers.start()
        except BaseException:
            await self._workers.stop()
            raise
        self.max_streams = self.max_streams or capacity
        self._started.set()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stopping = True
        await self._workers.stop()
        if self._running:
            await asyncio.wait(self._running, timeout=3)

    async def _serve(self, connection: ServerConnection) -> None:
        assert connection.request
        query, board = parse_query(connection.request.path, StreamQuery), self._server.board
        name = query.name or f"stream-{secrets.token_hex(4)}"
        await self._started.wait()
        worker = await self._workers.least_busy()
        if self._stopping or len(board.controllers) >= self.max_streams:
            raise AffectError(
                f"The server takes {self.max_streams} streams, and is full.", "at_capacity"
            )
        if name in board.controllers:
            raise AffectError("A running stream has this name.", "name_taken")
        stream = _Stream(
            self._server,
            name,
            Viewer(connection, query.wanted | {"error", "session.end"}, _UNREAD_BYTES),
        )
        stream.is_paused = name in self._paused_names
        opening = partial(
            link.Open, name=name, query=replace(query, token=""), paused=stream.is_paused
        )
        line = worker.open(opening, stream.publish)
        board.controllers[name] = Controller((Mark, Pause, Resume, Transcribe), line.say_for_viewer)
        self._running.add(task := asyncio.create_task(self._carry(stream, line)))
        task.add_done_callback(self._running.discard)
        await task

    async def _carry(self, stream: "_Stream", line: Line) -> None:
        receiving = asyncio.create_task(stream.forward(line))
        closed, board = await line.closed, self._server.board
        self.failure = closed.recording_failure or self.failure
        if closed.refusal and stream.session:  # its viewers must hear of it too
            lost = replace(closed.refusal, session=stream.session)
            self._server.publish(stream.name, [Message.of(lost)], stream.sender)
        del board.controllers[stream.name]
        board.retire(stream.name)
        with suppress(ValueError):
            self._paused_names.remove(stream.name)
        is_paused = stream.is_paused if closed.refusal else closed.is_paused
        if is_paused and closed.ending != "finished":  # its sender may come back
            self._paused_names.append(stream.name)
        if closed.refusal and not stream.session:
            if closed.recording_failure:
                log.error(closed.recording_failure)
            raise AffectError(closed.refusal.message, closed.refusal.code)
        code = _CLOSE_CODES.get(closed.ending, CloseCode.NORMAL_CLOSURE)
        await stream.sender.dismiss(code, closed.ending, patience=2 if self._stopping else 30)
        await receiving


class _Stream:
    """`is_paused` is kept here too, so that a pause outlives the worker."""

    def __init__(self, server: Server, name: str, sender: Viewer) -> None:
        self.name, self.sender, self.session, self.is_paused = name, sender, "", False
        self._server = server

    def publish(self, note: link.Events) -> None:
        if note.messages:
            self.session = note.messages[0].session
            self._server.publish(self.name, note.messages, self.sender)
        for message in note.messages:
            if message.type == "status":
                self.is_paused = '"paused":true' in message.text
        if note.audio_seconds:
            self._server.metrics.audio.inc(note.audio_seconds)
        if note.delay is not None:
            self._server.metrics.delay.observe(note.delay)

    async def forward(self, line: Line) -> None:
        """Until it closes: the client's answer to a close lies behind whatever else it sent."""
        with suppress(ConnectionClosed):
            async for message in self.sender.connection:
                if isinstance(message, bytes):
                    line.send_audio(message)
                else:
                    try:
                        control = parse(message, (Flush, End, Mark, Pause, Resume, Transcribe))
                        line.finish("finished") if isinstance(control, End) else line.say(control)
                    except AffectError as error:
                        line.say(error_event(error))
                if not line.has_room.is_set():
                    await line.has_room.wait()
        line.finish("disconnected")
