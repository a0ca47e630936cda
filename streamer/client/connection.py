"""`connect`: a client for /events and /stream, for both sync and async code."""

import asyncio
import ssl
import threading
from collections.abc import Coroutine, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from streamer.client.async_client import AsyncClient
from streamer.client.target import Target
from streamer.errors import AffectError
from streamer.protocol import controls
from streamer.protocol.events import Event

if TYPE_CHECKING:
    import numpy as np

Result = TypeVar("Result")

_ALWAYS_WANTED = {"session.start", "session.end", "error"}
_NEEDED_TO_STREAM = frozenset(("status", "speech.start", "utterance"))


class Client:
    """`AsyncClient` for code without an event loop. One thread may send while another iterates."""

    def __init__(self, target: Target) -> None:
        self._client = AsyncClient(target)
        self._lock, self._closed = threading.Lock(), False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="affect client", daemon=True
        )
        self._thread.start()
        try:
            self._run(self._client.open())
        except BaseException:
            self._stop()
            raise

    def send(self, audio: "bytes | np.ndarray") -> None:
        self._run(self._client.send(audio))

    def control(self, control: controls.Control) -> None:
        self._run(self._client.control(control))

    def flush(self) -> None:
        self._run(self._client.flush())

    def end(self) -> None:
        self._run(self._client.end())

    def mark(self, label: str) -> None:
        self._run(self._client.mark(label))

    def pause(self) -> None:
        self._run(self._client.pause())

    def resume(self) -> None:
        self._run(self._client.resume())

    def transcript(self, text: str, id: int | None = None) -> None:
        self._run(self._client.transcript(text, id))

    def __iter__(self) -> Iterator[Event]:
        try:
            while event := self._run(self._client.receive()):
                yield event
        except AffectError:
            if not self._closed:
                raise

    def close(self) -> None:
        """From any thread. One that iterates then comes to an end."""
        with suppress(AffectError):  # it is closed already
            self._run(self._client.close())
        self._stop()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        with self._lock:
            if self._closed:
                work.close()
                raise AffectError("The client is closed.", "ended")
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CancelledError as error:
            raise AffectError("The client is closed.", "ended") from error
        finally:
            future.cancel()

    def _stop(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        asyncio.run_coroutine_threadsafe(_cancel_others(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _cancel_others() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class Connection:
    """Enter it with ``with`` or with ``async with``."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def __enter__(self) -> Client:
        self._sync = Client(self._target)
        return self._sync

    def __exit__(self, *_: object) -> None:
        self._sync.close()

    async def __aenter__(self) -> AsyncClient:
        self._async = AsyncClient(self._target)
        await self._async.open()
        return self._async

    async def __aexit__(self, *_: object) -> None:
        await self._async.close()


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    name: str | None = None,
    types: Iterable[str] | None = None,
    rate: int | None = None,
    channels: int | None = None,
    format: Literal["s16le", "f32le", "mulaw", "alaw", "auto"] | None = None,
    speakers: int | Literal["auto"] | None = None,
    channel: int | None = None,
    split_channels: bool | None = None,
    min_pause: float | None = None,
    max_utterance: float | None = None,
    language: str | None = None,
    asr: str | None = None,
    tls: ssl.SSLContext | None = None,
    patience: float = 30,
) -> Connection:
    """Watch a monitor or a stream or, given a `rate` or a URL that ends in /stream, send audio.

    Args:
        url: By default the running server on this machine that started last.
        token: By default the URL's, the local server's, or else ``AFFECT_TOKEN``.
        name: The stream to watch, or the name to stream under.
        types: The event types wanted. A session's start and end, and errors, always come.
        rate: Samples per second of the audio that will be sent.
        channels: Its channel count. With 1, the default, arrays of several channels are mixed.
        format: Its sample format, ``s16le`` by default. With ``auto``, send a file's bytes.
        speakers: How many voices to tell apart in it.
        channel, split_channels, min_pause, max_utterance, language, asr: In place of the server's.
        tls: For a certificate that the system does not trust.
        patience: Seconds to keep reconnecting after the connection breaks.

    Raises:
        AffectError: On entering, if the server is not there or refuses.
    """
    path, _, query = (url or "").partition("?")
    streams = rate is not None or format is not None or path.rstrip("/").endswith("/stream")
    given = {
        "name" if streams else "stream": name,
        "types": ",".join(types) if types else None,
        "rate": rate,
        "channels": channels,
        "format": format,
        "speakers": speakers,
        "channel": channel,
        "split_channels": None if split_channels is None else int(split_channels),
        "min_pause": min_pause,
        "max_utterance": max_utterance,
        "language": language,
        "asr": asr,
    }
    parameters = ({"rate": "16000"} if streams else {}) | dict(parse_qsl(query))
    parameters |= {key: str(value) for key, value in given.items() if value is not None}
    hidden: frozenset[str] = frozenset()
    if parameters.get("types"):
        wanted = {*map(str.strip, parameters["types"].split(",")), *_ALWAYS_WANTED}
        hidden = _NEEDED_TO_STREAM - wanted if streams else hidden
        parameters["types"] = ",".join(wanted | hidden)
    return Connection(Target(url, token, parameters, streams, tls, patience, hidden))
