"""Running a session or a replay in a thread, behind the websocket."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any, Protocol

from streamer.protocol.controls import Control
from streamer.server.access import Access
from streamer.server.board import Controller
from streamer.server.server import Server
from streamer.server.sink import WebsocketSink
from streamer.sinks.sink import Sink
from streamer.support.signals import on_interrupt


class Producer(Protocol):
    accepts: tuple[type[Control], ...]

    def control(self, control: Control) -> None: ...

    def stop(self) -> None: ...

    def run(self) -> None: ...


async def host(
    access: Access,
    make_producer: Callable[[Server, Sink], Producer],
    watch: Callable[[Server, Callable[[], None]], Coroutine[Any, Any, None]] | None,
) -> None:
    """The producer is made once the port is ours, so that a refusal leaves nothing behind.

    `watch` is a viewer, such as the dashboard. It is given a way to stop the producer, which also
    stops when the viewer ends.
    """
    server = Server(access)
    async with AsyncExitStack() as outer, server.listening():
        producer = make_producer(server, WebsocketSink(server))
        server.board.controllers[""] = Controller(producer.accepts, producer.control)
        outer.enter_context(on_interrupt(producer.stop))
        if watch:
            viewing = asyncio.create_task(watch(server, producer.stop))
            viewing.add_done_callback(lambda _: producer.stop())
            outer.push_async_callback(_finish, viewing)
            await _until_watched(server, viewing)
        await asyncio.to_thread(producer.run)


async def _until_watched(server: Server, viewing: asyncio.Task[None]) -> None:
    """A short pipe could be over before its viewer had connected."""
    while not (server.board.viewers or viewing.done()):
        await asyncio.sleep(0.005)


async def _finish(viewing: asyncio.Task[None]) -> None:
    await viewing
