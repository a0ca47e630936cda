"""`connect`: a client for /events and /stream, for both sync and async code."""

import asyncio
import ssl
import threading
from collections.abc import Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from streamer.client.async_client import AsyncClient
from streamer.client.target import Target
from streamer.protocol import controls
from streamer.protocol.events import Event

if TYPE_CHECKING:
    import numpy as np

Result = TypeVar("Result")

_ALWAYS_WANTED = {"session.start", "session.end", "error"}


class Client:
    """`AsyncClient` for code without an event loop. One thread may send while another iterates."""

    def __init__(self, target: Target) -> None:
        self._client = AsyncClient(target)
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

    def __iter__(self) -> Iterator[Event]:
        while event := self._run(self._client.receive()):
            yield event

    def close(self) -> None:
        self._run(self._client.close())
        self._stop()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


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
    format: Literal["s16le", "f32le"] | None = None,
    tls: ssl.SSLContext | None = None,
    patience: float = 30,
) -> Connection:
    """Watch a monitor or a stream or, given a `rate` or a URL that ends in /stream, send audio.

    Args:
        url: By default the server on this machine that started last.
        token: By default the URL's, the local server's, or else ``AFFECT_TOKEN``.
        name: The stream to watch, or the name to stream under.
        types: The event types wanted. A session's start and end, and errors, always come.
        rate: Samples per second of the audio that will be sent.
        channels: Its channel count, 1 by default.
        format: Its sample format on the wire, ``s16le`` by default.
        tls: For a certificate that the system does not trust.
        patience: Seconds to keep reconnecting after the connection breaks.

    Raises:
        AffectError: On entering, if the server is not there or refuses.
    """
    path, _, query = (url or "").partition("?")
    streams = rate is not None or path.rstrip("/").endswith("/stream")
    given = {
        "name" if streams else "stream": name,
        "types": types and ",".join({*types, *_ALWAYS_WANTED}),
        "rate": rate,
        "channels": channels,
        "format": format,
    }
    parameters = ({"rate": "16000"} if streams else {}) | dict(parse_qsl(query))
    parameters |= {key: str(value) for key, value in given.items() if value is not None}
    return Connection(Target(url, token, parameters, streams, tls, patience))
