"""The bridge from a session's thread to the event loop."""

import asyncio
import threading

from streamer.protocol.events import Event
from streamer.server.messages import Message
from streamer.server.server import Server

_IN_FLIGHT = 8  # batches; a fast source must not queue without bound in front of the loop


class WebsocketSink:
    """Made in the event loop, and used from any thread."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._loop = asyncio.get_running_loop()
        self._room = threading.Semaphore(_IN_FLIGHT)

    def send(self, events: list[Event]) -> None:
        self._room.acquire()
        self._loop.call_soon_threadsafe(self._publish, events)

    def close(self) -> None:
        """The server closes the connections, once the loop has published what was sent."""

    def _publish(self, events: list[Event]) -> None:
        self._room.release()
        self._server.publish("", list(map(Message.of, events)))
