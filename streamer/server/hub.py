"""Sending a session's events to its viewers, none of whom waits for another."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.server import ServerConnection, broadcast

from streamer.protocol.events import PASSING, TYPES, Notice
from streamer.server.messages import Message, scores_only

HISTORY = 1000
_BEHIND_BYTES = 8 << 10  # unsent, from which a viewer gets no passing events
_CLOSE_SECONDS = 2


@dataclass(eq=False)
class Viewer:
    """Its queue is the connection's write buffer, which `limit` bounds."""

    connection: ServerConnection
    types: frozenset[str] = TYPES
    limit: int = 256 << 10
    sees_words: bool = True
    closing: asyncio.Task[None] | None = None

    def takes(self, message: Message) -> bool:
        if self.closing or message.type not in self.types:
            return False
        unsent = self.connection.transport.get_write_buffer_size()
        if unsent > self.limit:
            self.dismiss(CloseCode.TRY_AGAIN_LATER, "too_slow", patience=30)
            return False
        return unsent < _BEHIND_BYTES or message.type not in PASSING

    def text_of(self, message: Message) -> str:
        return message.text if self.sees_words else scores_only(message)

    def dismiss(
        self, code: int, reason: str, patience: float = _CLOSE_SECONDS
    ) -> asyncio.Task[None]:
        """Close, giving the client `patience` seconds to read what is left and the reason."""

        async def close() -> None:
            self.connection.close_timeout = patience
            with suppress(TimeoutError):
                await asyncio.wait_for(self.connection.close(code, reason), patience)
            self.connection.transport.abort()

        self.closing = self.closing or asyncio.create_task(close())
        return self.closing


def deliver(message: Message, viewers: "set[Viewer] | list[Viewer]") -> None:
    for viewer in viewers:
        if viewer.takes(message):
            broadcast([viewer.connection], viewer.text_of(message))


class Hub:
    """One stream's viewers and recent history. For the event loop's thread only."""

    def __init__(self) -> None:
        self.viewers: set[Viewer] = set()
        self.header: Message | None = None
        self._session: str | None = None
        self._totals: Message | None = None
        self._history: deque[Message] = deque(maxlen=HISTORY)

    def publish(self, messages: list[Message], *others: "set[Viewer] | list[Viewer]") -> None:
        for message in messages:
            if message.type == "session.start":
                self.header, self._session, self._totals = message, message.session, None
                self._history.clear()
            elif message.type == "summary.estimate":
                self._totals = message
            elif message.seq is not None:
                self._history.append(message)
            for viewers in (*others, self.viewers):
                deliver(message, viewers)

    async def attach(self, viewer: Viewer, after: int = -1, session: str | None = None) -> None:
        """Send what the viewer missed since `after`, at its own pace, and then go live."""
        session = session or self._session
        with suppress(ConnectionClosed):
            while True:
                if session != self._session:
                    session, after = self._session, -1
                known = [self.header, *self._history] if self.header else []
                missed = [(m.seq, m) for m in known if m.seq is not None and m.seq > after]
                if not missed:
                    self.viewers.add(viewer)
                    if self._totals:
                        deliver(self._totals, [viewer])
                    return
                for seq, message in missed:
                    if seq > after + 1 and viewer.sees_words:
                        gone = f"Events {after + 1} to {seq - 1} are no longer kept."
                        notice = Notice(session=session or "", code="history_gone", message=gone)
                        await viewer.connection.send(Message.of(notice).text)
                    if message.type in viewer.types:
                        await viewer.connection.send(viewer.text_of(message))
                    after = seq
