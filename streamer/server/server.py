"""The websocket server: listening, and handing each connection to its part."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import ServerConnection, serve

from streamer.errors import AffectError
from streamer.protocol.discovery import LocalServer, announce
from streamer.protocol.events import error_event
from streamer.server.access import Access, Role
from streamer.server.admission import Service, admit
from streamer.server.board import Board
from streamer.server.hub import Viewer, deliver
from streamer.server.messages import Message
from streamer.server.metrics import Metrics
from streamer.server.plain_http import BodyRefusing
from streamer.server.query import WatchQuery, parse_query

MAX_MESSAGE_BYTES = 4 << 20
_SOCKET_BUFFER = 64 << 10  # small, so that a slow peer shows here and not in the kernel

log = logging.getLogger(__name__)
# The library's own log lines can hold request URLs, and so tokens.
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)


class Server:
    """With `on_stream`, it takes audio too."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.board = Board()
        self.metrics = Metrics(lambda: len(self.board.viewers))
        self.on_stream: Callable[[ServerConnection], Awaitable[None]] | None = None
        self.service = Service()
        self.url = ""

    def publish(self, name: str, messages: list[Message], *own: Viewer) -> None:
        """To the stream's viewers, and to its `own` connection. For the event loop's thread."""
        self.board.publish(name, messages, *own)
        for message in messages:
            self.metrics.events.labels(message.type).inc()

    def address(self, path: str, role: Role) -> str:
        """Of a websocket or a page. A chosen token is left out, as stderr often ends in a log."""
        is_socket = path in ("/events", "/stream")
        url = (self.url if is_socket else self.url.replace("ws", "http", 1)) + path
        if role in self.access.chosen:
            return f"{url} (with your {role} token)"
        # After a #, the token never reaches a server or a proxy as part of the page's URL.
        return f"{url}{'?' if is_socket else '#'}token={self.access.tokens[role]}"

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        access = self.access
        try:
            server = await serve(
                self._handle,
                access.host,
                access.port,
                ssl=access.tls(),
                process_request=self._admit,
                create_connection=BodyRefusing,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                max_queue=4,
                ping_timeout=None,  # a pong can wait behind minutes of audio
                server_header=None,
                logger=_SILENT,
                backlog=1024,
            )
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise AffectError(
                f"Cannot listen on port {access.port} of {access.host}: {cause}. "
                "Choose another with --port.",
                "port_in_use",
            ) from error
        port = next(iter(server.sockets)).getsockname()[1]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(access.host, access.host)
        host = f"[{host}]" if ":" in host else host
        self.url = f"{'wss' if access.certificate else 'ws'}://{host}:{port}"
        try:
            token_file = announce(LocalServer(self.url, access.token, access.stream_token), port)
        except OSError as error:
            token_file = None
            log.warning(
                "Local clients will need the token: it cannot be saved (%s).", error.strerror
            )
        try:
            yield
        finally:
            if token_file:
                token_file.unlink(missing_ok=True)
            # A server may come back, so its viewers should try again; a monitor is over.
            code = CloseCode.GOING_AWAY if self.on_stream else CloseCode.NORMAL_CLOSURE
            server.close(close_connections=False)
            await self.board.dismiss_all(code)
            with suppress(TimeoutError):
                await asyncio.wait_for(server.wait_closed(), 1)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        return admit(connection, request, self.access, self.metrics, self.service)

    async def _handle(self, connection: ServerConnection) -> None:
        assert connection.request
        target = connection.request.path
        try:
            for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
                connection.transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, option, _SOCKET_BUFFER
                )
            if target.startswith("/stream") and self.on_stream:
                await self.on_stream(connection)
            else:
                query = parse_query(target, WatchQuery)
                name, role = (
                    query.stream if self.on_stream else "",
                    self.access.role_of(connection.request),
                )
                await self.board.watch(connection, query, name, may_all=role == "full")
        except (ConnectionClosed, OSError):
            pass
        except AffectError as error:
            await self._refuse(connection, error)
        except Exception as error:  # one connection's fault must not pass unseen
            log.error("A connection failed: %r", error)
            await self._refuse(
                connection, AffectError("The server failed on this connection.", "internal")
            )

    async def _refuse(self, connection: ServerConnection, error: AffectError) -> None:
        self.metrics.refusals.labels(error.code).inc()
        event, viewer = error_event(error), Viewer(connection)
        deliver(Message.of(event), [viewer])
        await viewer.dismiss(
            CloseCode.TRY_AGAIN_LATER if event.retry else CloseCode.POLICY_VIOLATION, error.code
        )
