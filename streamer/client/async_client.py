"""The client's work: receiving, sending and reconnecting."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
import websockets

from streamer.client.target import Target
from streamer.errors import AffectError
from streamer.protocol import controls, events
from streamer.protocol.events import Event

if TYPE_CHECKING:
    import numpy as np

_QUEUED_EVENTS = 50_000
_QUEUED_PASSING = 100
_MESSAGE_BYTES = 1 << 16


class AsyncClient:
    """Iterate over it for the events. They are received in the background meanwhile."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._queue: asyncio.Queue[Event | AffectError | None] = asyncio.Queue(_QUEUED_EVENTS)
        self._ready = asyncio.Event()
        self._stopped: AffectError | None = None
        self._resume: dict[str, str] = {}
        self._session = ""
        self._sent_bytes, self._scored = 0, 0.0
        self._misaligned = 0
        self._ending = self._ended = False
        self._last_error: events.Error | None = None
        parameters = target.parameters
        self._sample_type = "<f4" if parameters.get("format") == "f32le" else "<i2"
        self._frame_bytes = int(parameters.get("channels", 1)) * int(self._sample_type[-1])

    async def open(self) -> None:
        await self._connect()
        self._receiving = asyncio.create_task(self._receive())

    async def close(self) -> None:
        self._receiving.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._socket.close(), 1)
        self._socket.transport.abort()

    async def send(self, audio: "bytes | np.ndarray") -> None:
        """PCM bytes in the stream's format, or an array. Waits while the server is behind."""
        if not isinstance(audio, bytes | bytearray | memoryview):
            from streamer.audio.pcm import as_floats

            samples = as_floats(audio)
            scaled = (
                samples
                if self._sample_type == "<f4"
                else (samples * 32768).round().clip(-32768, 32767)
            )
            audio = scaled.astype(self._sample_type).tobytes()
        for start in range(0, len(audio), _MESSAGE_BYTES):
            await self._write(audio[start : start + _MESSAGE_BYTES])

    async def control(self, control: controls.Control) -> None:
        await self._write(events.encode(control).decode())

    async def flush(self) -> None:
        """Close the open utterance."""
        await self.control(controls.Flush())

    async def end(self) -> None:
        """Say that the audio is over. The events end with `session.end`."""
        await self.control(controls.End())
        self._ending = True

    async def mark(self, label: str) -> None:
        await self.control(controls.Mark(label))

    def stop(self) -> None:
        """End the iteration, from elsewhere in the same event loop."""
        self._receiving.cancel()
        with suppress(asyncio.QueueFull):
            self._queue.put_nowait(None)

    async def receive(self) -> Event | None:
        """The next event, or None once there will be no more."""
        item = await self._queue.get()
        if isinstance(item, Event):
            return item
        self._queue.put_nowait(item)
        if item:
            raise item
        return None

    async def __aiter__(self) -> AsyncIterator[Event]:
        while event := await self.receive():
            yield event

    async def _write(self, message: str | bytes) -> None:
        while True:
            await self._ready.wait()
            if self._stopped:
                raise self._stopped
            socket = self._socket
            if isinstance(message, bytes) and self._misaligned:
                cut = min(self._misaligned, len(message))
                message, self._misaligned = message[cut:], self._misaligned - cut
            try:
                await socket.send(message)
            except websockets.ConnectionClosed:
                if socket is self._socket and not self._stopped:
                    self._ready.clear()
                continue
            self._sent_bytes += 0 if isinstance(message, str) else len(message)
            return

    async def _connect(self) -> None:
        self._socket = await self._target.open(self._resume)
        self._last_error, self._ended = None, False
        if self._target.streams:  # the first message says whether the stream was taken
            try:
                first = events.decode(await self._socket.recv())
            except websockets.ConnectionClosed as error:
                raise AffectError("The server closed the connection.", "unreachable") from error
            if isinstance(first, events.Error):
                raise AffectError(first.message, first.code)
            await self._take(first)
        # A new stream must start on a whole frame, wherever the last one broke off.
        self._misaligned = -self._sent_bytes % self._frame_bytes
        self._sent_bytes, self._scored = 0, 0.0
        self._ready.set()

    async def _receive(self) -> None:
        try:
            while True:
                with suppress(websockets.ConnectionClosedError):
                    async for message in self._socket:
                        with suppress(msgspec.ValidationError):  # a type from a later release
                            await self._take(events.decode(message))
                self._ready.clear()
                if self._is_over():
                    break
                await self._reconnect()
            self._stopped = AffectError("The session has ended.", "ended")
            await self._queue.put(None)
        except AffectError as error:
            self._stopped = error
            await self._queue.put(error)
        finally:
            self._ready.set()

    def _is_over(self) -> bool:
        code = self._socket.close_code
        if code == websockets.CloseCode.POLICY_VIOLATION and self._last_error:
            raise AffectError(self._last_error.message, self._last_error.code)
        if not self._target.streams:
            return code == websockets.CloseCode.NORMAL_CLOSURE
        return self._ending and self._ended and self._unscored()[1] - self._unscored()[0] < 0.01

    def _unscored(self) -> tuple[float, float]:
        sent = self._sent_bytes / self._frame_bytes / int(self._target.parameters["rate"])
        return min(self._scored, sent), sent

    async def _reconnect(self) -> None:
        if self._target.streams:
            start, end = self._unscored()
            message = (
                f"The connection broke. {end - start:.1f} s of audio may not have been scored."
            )
            await self._queue.put(
                events.Gap(
                    session=self._session,
                    code="connection_lost",
                    message=message,
                    start=start,
                    end=end,
                )
            )
        else:
            message = "The connection broke. Trying again."
            await self._queue.put(
                events.Notice(session=self._session, code="connection_lost", message=message)
            )
        if self._ending:
            raise AffectError("The connection broke before the last events came.", "unreachable")
        give_up_at, delay = time.monotonic() + self._target.patience, 0.05
        while True:
            await asyncio.sleep(delay)
            try:
                return await self._connect()
            except AffectError as error:
                if (
                    error.code in ("forbidden", "refused", "bad_request")
                    or time.monotonic() > give_up_at
                ):
                    raise
            delay = min(1.0, 2 * delay)

    async def _take(self, event: Event) -> None:
        self._session = event.session or self._session
        if isinstance(event, events.Error):
            self._last_error = event
        elif isinstance(event, events.SessionEnd):
            self._ended, self._scored = True, event.duration
        elif isinstance(event, events.Utterance):
            self._scored = max(self._scored, event.end)
        elif isinstance(event, events.Level) and not event.speech:
            self._scored = max(self._scored, event.at - 0.5)  # speech is noticed a little late
        if not self._target.streams and (seq := getattr(event, "seq", None)) is not None:
            self._resume = {"after": str(seq), "session": event.session}
        if event.type not in events.PASSING or self._queue.qsize() < _QUEUED_PASSING:
            await self._queue.put(event)
