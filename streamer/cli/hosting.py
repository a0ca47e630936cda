"""Running a monitor or a replay behind the websocket, with the dashboard or JSON in front."""

import asyncio
import signal
import ssl
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Protocol

from streamer.protocol.controls import Control
from streamer.protocol.events import Event, write_lines
from streamer.server.access import Access
from streamer.server.server import Server
from streamer.support.progress import say


class Producer(Protocol):
    accepts: tuple[type[Control], ...]

    def control(self, control: Control) -> None: ...

    def stop(self) -> None: ...

    def run(self, publish: Callable[[list[Event]], None], /) -> None: ...


@contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` in the event loop for Ctrl-C, SIGTERM or a closed terminal."""
    loop = asyncio.get_running_loop()
    numbers = [
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
    ]
    before = {number: signal.getsignal(number) for number in numbers}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN or number == signal.SIGINT:  # nohup stays in force
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def address(server: Server, path: str, *, reveal: bool) -> str:
    """A token that the user chose is not printed, since stderr often ends in a log."""
    return f"{server.url}{path}" + (f"?token={server.access.token}" if reveal else "")


async def host(
    make_producer: Callable[[], Producer],
    access: Access,
    *,
    as_json: bool,
    reveal: bool,
    notes: list[str],
) -> None:
    """The producer is made once the port is ours, so that a refusal leaves nothing behind."""
    server, loop = Server(access), asyncio.get_running_loop()
    async with AsyncExitStack() as outer:
        async with server.listening():
            producer = make_producer()
            server.controllers[""] = producer.accepts, producer.control
            outer.enter_context(on_interrupt(producer.stop))
            notes = [f"Events: {address(server, '/events', reveal=reveal)}", *notes]
            say(notes[0])
            viewing = None if as_json else await _start_dashboard(outer, server, producer, notes)

            async def hand_over(events: list[Event]) -> None:
                server.publish("", events)

            def publish(events: list[Event]) -> None:
                # Waiting keeps a fast source from queueing without bound in front of the loop.
                asyncio.run_coroutine_threadsafe(hand_over(events), loop).result()
                try:
                    if as_json:
                        write_lines(events)
                except BrokenPipeError:
                    producer.stop()

            try:
                await asyncio.to_thread(producer.run, publish)
            except BaseException:
                if viewing:
                    viewing.cancel()
                    await asyncio.wait([viewing])
                raise
        if viewing:
            await viewing


async def _start_dashboard(
    stack: AsyncExitStack, server: Server, producer: Producer, notes: list[str]
) -> asyncio.Task[None]:
    from streamer.client.connection import connect
    from streamer.dashboard.app import Dashboard

    tls = None
    if server.access.certificate:  # our own socket, under whatever name the certificate has
        tls = ssl.create_default_context(cafile=server.access.certificate)
        tls.check_hostname = False
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    client = await stack.enter_async_context(
        connect(server.url, token=server.access.token, tls=tls, patience=1)
    )
    dashboard = Dashboard(client, producer.stop, notes)
    viewing = asyncio.create_task(dashboard.run())
    viewing.add_done_callback(lambda _: producer.stop())
    return viewing
