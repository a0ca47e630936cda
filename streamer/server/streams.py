"""All the streams of a server: admitting them, and sharing the cores between them."""

import asyncio
import dataclasses
import logging
import secrets
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal, Self

from websockets import CloseCode
from websockets.asyncio.server import ServerConnection

from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.pcm import check_format
from streamer.errors import AffectError
from streamer.pipeline.pacing import LivePacing
from streamer.pipeline.session import RunningSession
from streamer.protocol.controls import Mark, Pause, Resume, Transcribe
from streamer.recording.format import RecordingOptions
from streamer.server.board import Controller
from streamer.server.hub import Viewer
from streamer.server.query import StreamQuery, parse_query
from streamer.server.server import Server
from streamer.server.sink import WebsocketSink
from streamer.server.stream import StreamSource
from streamer.support.jobs import cores
from streamer.voice.speakers.clusters import warm_up_clusters
from streamer.words.process import RecognizerProcess

log = logging.getLogger(__name__)

_UNREAD_BYTES = 16 << 20  # hours of events, for a client that sends everything before it reads
_REMEMBERED_PAUSES = 10_000
_CLOSE_CODES = {"shutdown": CloseCode.GOING_AWAY, "failed": CloseCode.TRY_AGAIN_LATER}


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_streams: int
    idle_seconds: float = 60


class _SharedPacing(LivePacing):
    """Few streams analyse at once, and those ahead of real time leave room for live ones."""

    def __init__(self, turns: threading.Semaphore, turns_when_ahead: threading.Semaphore) -> None:
        super().__init__()
        self._turns, self._turns_when_ahead = turns, turns_when_ahead

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._turns_when_ahead if self.is_ahead else nullcontext(), self._turns:
            yield


class Streams:
    """Each session has a thread, whose heavy parts free the GIL; recognisers run in processes.

    Leaving it scores and sends what is open, and ends every stream.
    """

    def __init__(
        self,
        server: Server,
        engine: Engine,
        settings: Settings,
        limits: Limits,
        recording: RecordingOptions | None,
    ) -> None:
        self.failure: str | None = None
        self._server, self._limits = server, limits
        self._engine, self._settings, self._recording = engine, settings, recording
        self._threads = ThreadPoolExecutor(limits.max_streams, "stream")
        self._turns = threading.Semaphore(cores() + 1), threading.Semaphore(max(1, cores() - 1))
        has_words = engine.words.recognizer and not settings.private
        self._recognizers = [
            RecognizerProcess(engine.words) for _ in range(cores() * bool(has_words))
        ]
        if has_words:
            engine.load_text()
        engine.speaker_model(may_download=False)  # any stream may ask for speakers
        warm_up_clusters()
        self._running: dict[StreamSource, tuple[RunningSession, asyncio.Task[None]]] = {}
        self._paused_names: deque[str] = deque(maxlen=_REMEMBERED_PAUSES)
        self._stopping = False
        server.on_stream = self._serve
        server.metrics.streams.set_function(lambda: len(self._running))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stopping = True
        try:
            for source, (session, _task) in self._running.items():
                source.finish("shutdown")
                session.hurry()
            tasks = [task for _, task in self._running.values()]
            await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            for recognizer in self._recognizers:
                recognizer.close()
            self._threads.shutdown(wait=False)

    async def _serve(self, connection: ServerConnection) -> None:
        assert connection.request
        query, board = parse_query(connection.request.path, StreamQuery), self._server.board
        name = query.name or f"stream-{secrets.token_hex(4)}"
        if self._stopping or len(self._running) >= self._limits.max_streams:
            raise AffectError(
                f"The server takes {self._limits.max_streams} streams, and is full.", "at_capacity"
            )
        if name in board.controllers:
            raise AffectError("A running stream has this name.", "name_taken")
        sender = Viewer(connection, query.wanted | {"error", "session.end"}, _UNREAD_BYTES)
        source, session = self._open(query, name, sender)
        board.controllers[name] = Controller((Mark, Pause, Resume, Transcribe), source.control)
        task = asyncio.create_task(self._carry(source, session, sender))
        self._running[source] = session, task
        try:
            await task
        finally:
            del self._running[source]

    async def _carry(self, source: StreamSource, session: RunningSession, sender: Viewer) -> None:
        receiving = asyncio.create_task(source.receive(sender.connection))
        try:
            await asyncio.get_running_loop().run_in_executor(self._threads, session.run)
        except AffectError:
            source.ending = "failed"
        except Exception as error:  # the session has told its client, and has ended
            log.error("A stream failed: %r", error)
            source.ending = "failed"
        del self._server.board.controllers[source.name]
        self._server.board.retire(source.name)
        self.failure = session.recording_failure or self.failure
        if session.is_paused and source.ending != "finished":  # its sender may come back
            self._paused_names.append(source.name)
        code = _CLOSE_CODES.get(source.ending, CloseCode.NORMAL_CLOSURE)
        await sender.dismiss(code, source.ending, patience=2 if self._stopping else 30)
        await receiving

    def _open(
        self, query: StreamQuery, name: str, sender: Viewer
    ) -> tuple[StreamSource, RunningSession]:
        settings = dataclasses.replace(
            self._settings, levels=True, estimates="estimate" in query.wanted
        )
        if query.channel is not None:
            settings = dataclasses.replace(settings, channel=query.channel, split_channels=False)
        if query.speakers:
            count: int | Literal["auto"] = (
                int(query.speakers) if query.speakers.isdigit() else "auto"
            )
            settings = dataclasses.replace(settings, speakers=count)
        check_format(query.rate, query.channels, settings.channel)
        source = StreamSource(name, query, self._limits.idle_seconds, self._server.metrics)
        try:
            session = RunningSession(
                source,
                self._engine,
                settings,
                sinks=[WebsocketSink(self._server, name, sender)],
                recording=self._recording,
                pacing=_SharedPacing(*self._turns),
                recognizer=min(self._recognizers, key=lambda each: each.streams, default=None),
                paused=name in self._paused_names,
            )
        except AffectError as error:
            self.failure = str(error)
            log.error(self.failure)
            raise
        if session.is_paused:
            self._paused_names.remove(name)
        return source, session
