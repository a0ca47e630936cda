"""The streams that a server publishes, and those who watch them on /events."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection

from streamer.errors import AffectError
from streamer.protocol.controls import Control, parse
from streamer.protocol.events import TYPES, Notice, error_event
from streamer.server.hub import Hub, Viewer, deliver
from streamer.server.messages import WATCHED_TYPES, Message
from streamer.server.query import WatchQuery

MAX_VIEWERS = 1000


class Controller(NamedTuple):
    """The controls that viewers may send a running stream, and what takes them."""

    accepts: tuple[type[Control], ...]
    apply: Callable[[Control], None]


class Board:
    """Streams go by their names. A monitor or a replay has the one stream ``""``."""

    def __init__(self) -> None:
        self.controllers: dict[str, Controller] = {}
        self.viewers: dict[Viewer, str | None] = {}
        self._hubs: dict[str, Hub] = {}
        self._watching_all: set[Viewer] = set()

    def publish(self, name: str, messages: list[Message], *own: Viewer) -> None:
        (self._hubs.get(name) or self._hubs.setdefault(name, Hub())).publish(
            messages, list(own), self._watching_all
        )

    def retire(self, name: str) -> None:
        """Forget a stream that is neither running nor watched."""
        if name not in self.controllers and name not in self.viewers.values():
            self._hubs.pop(name, None)

    async def dismiss_all(self, code: int) -> None:
        await asyncio.gather(*(viewer.dismiss(code, "ended") for viewer in self.viewers))

    async def watch(
        self, connection: ServerConnection, query: WatchQuery, name: str | None, *, may_all: bool
    ) -> None:
        """Serve a viewer of the stream `name`, or of all. Without `may_all`: scores only."""
        if len(self.viewers) >= MAX_VIEWERS:
            raise AffectError(f"There are already {MAX_VIEWERS} viewers.", "at_capacity")
        viewer = Viewer(
            connection,
            (query.wanted | {"error"}) & (TYPES if may_all else WATCHED_TYPES),
            sees_words=may_all,
        )
        self.viewers[viewer] = name
        hub = None if name is None else self._hubs.setdefault(name, Hub())
        try:
            if hub:
                await hub.attach(viewer, query.after, query.session)
            else:
                self._watch_all(viewer, query)
            async for message in connection:
                try:
                    if not may_all:
                        raise AffectError("This token may only watch scores.", "forbidden")
                    self._control(name, message)
                except AffectError as error:
                    deliver(Message.of(error_event(error)), [viewer])
        finally:
            del self.viewers[viewer]
            (hub.viewers if hub else self._watching_all).discard(viewer)
            if name:
                self.retire(name)

    def _watch_all(self, viewer: Viewer, query: WatchQuery) -> None:
        if query.after >= 0:
            gone = "Missed events are kept for each stream. Name one with ?stream= to get them."
            deliver(Message.of(Notice(code="history_gone", message=gone)), [viewer])
        for name in self.controllers:
            if (hub := self._hubs.get(name)) and hub.header:
                deliver(hub.header, [viewer])
        self._watching_all.add(viewer)

    def _control(self, name: str | None, message: str | bytes) -> None:
        if name is None and len(self.controllers) == 1:
            (name,) = self.controllers
        if name not in self.controllers:
            raise AffectError(
                "Name a running stream with ?stream= to send it messages.", "not_running"
            )
        accepted, apply = self.controllers[name or ""]
        apply(parse(message, accepted))
