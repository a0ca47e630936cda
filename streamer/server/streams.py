"""All the streams of a server: admitting them, and sharing the cores between them."""

import asyncio
import dataclasses
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from websockets.asyncio.server import ServerConnection

from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.conditioning import check_format
from streamer.errors import AffectError
from streamer.pipeline.session import RunningSession
from streamer.protocol.controls import Mark, Pause, Resume
from streamer.recording.format import Recording
from streamer.server.query import StreamQuery, parse_query
from streamer.server.server import Server
from streamer.server.stream import Stream
from streamer.support.jobs import cores
from streamer.support.progress import say
from streamer.words.process import RecognizerProcess

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_streams: int
    idle_seconds: float = 60


class Streams:
    """Analysis runs in threads, whose heavy parts free the GIL; recognisers run in processes."""

    def __init__(
        self,
        server: Server,
        engine: Engine,
        settings: Settings,
        limits: Limits,
        recording: Recording | None,
    ) -> None:
        self.server, self.limits = server, limits
        self._engine, self._settings, self._recording = engine, settings, recording
        self._pool = ThreadPoolExecutor(cores() + 1, "analysis")
        self._fast_lane = asyncio.Semaphore(max(1, cores() - 1))
        self._recognizers = [
            RecognizerProcess(engine.words)
            for _ in range(cores() if engine.words.recognizer else 0)
        ]
        self._running: dict[Stream, asyncio.Task[None]] = {}
        self.stopping = False
        self.failure: str | None = None
        server.on_stream = self._serve
        server.metrics.streams.set_function(lambda: len(self._running))

    async def compute(self, work: Callable[[], Result], *, ahead: bool = False) -> Result:
        """Streams that are `ahead` of real time share a lane that leaves threads for live ones."""
        lane: AbstractAsyncContextManager[None] = self._fast_lane if ahead else nullcontext()
        async with lane:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    async def shut_down(self) -> None:
        """Score and send what is open, then end every stream."""
        self.stopping = True
        for stream in self._running:
            stream.finish("shutdown")
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        for recognizer in self._recognizers:
            recognizer.close()
        self._pool.shutdown()

    async def _serve(self, connection: ServerConnection) -> None:
        assert connection.request
        query = parse_query(connection.request.path, StreamQuery)
        name = query.name or f"stream-{secrets.token_hex(4)}"
        if self.stopping or len(self._running) >= self.limits.max_streams:
            raise AffectError(
                f"The server takes {self.limits.max_streams} streams, and is full.", "at_capacity"
            )
        if name in self.server.controllers:
            raise AffectError("A running stream has this name.", "name_taken")
        stream = Stream(self, connection, query, name, self._open(query, name))
        self.server.controllers[name] = (Mark, Pause, Resume), stream.control
        self._running[stream] = asyncio.create_task(stream.run())
        try:
            await self._running[stream]
        finally:
            del self._running[stream]
            if failure := stream.session.recording_failure:
                self.failure = failure

    def _open(self, query: StreamQuery, name: str) -> RunningSession:
        settings = dataclasses.replace(
            self._settings, levels=True, estimates="estimate" in query.wanted
        )
        if query.channel is not None:
            settings = dataclasses.replace(settings, channel=query.channel, split_channels=False)
        check_format(query.rate, query.channels, settings.channel)
        recognizer = min(self._recognizers, key=lambda each: each.streams, default=None)
        transcriber = recognizer.transcriber() if recognizer else None
        try:
            return RunningSession(
                self._engine,
                settings,
                source=name,
                rate=query.rate,
                channels=query.channels,
                transcriber=transcriber,
                recording=self._recording,
            )
        except AffectError as error:
            if transcriber:
                transcriber.close()
            self.failure = str(error)
            say(self.failure)
            raise
