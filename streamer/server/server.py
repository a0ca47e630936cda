"""The websocket server: access, /events, /healthz and /metrics."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from urllib.parse import parse_qs

from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import ServerConnection, serve

from streamer.errors import AffectError
from streamer.protocol.controls import Control, parse
from streamer.protocol.events import Error, Event, Notice
from streamer.server.access import Access, LocalServer, announce
from streamer.server.hub import Hub, Message, Viewer, deliver
from streamer.server.metrics import Metrics
from streamer.server.query import WatchQuery, parse_query
from streamer.support.locations import WEB
from streamer.support.progress import say

MAX_MESSAGE_BYTES = 4 << 20
MAX_VIEWERS = 1000
_SOCKET_BUFFER = 64 << 10  # small, so that a slow peer shows here and not in the kernel
_RETRY_CODES = frozenset(("at_capacity", "name_taken", "busy", "idle", "internal", "not_running"))
_PAGES = {"/": "text/html", "/view.css": "text/css"} | dict.fromkeys(
    ("/app.js", "/capture.js", "/view.js"), "text/javascript"
)

# The library's own log lines can hold request URLs, and so tokens.
_SILENT = logging.Logger("streamer.net", logging.CRITICAL + 1)

Controller = tuple[tuple[type[Control], ...], Callable[[Control], None]]


def error_event(error: AffectError) -> Error:
    return Error(code=error.code, message=str(error), retry=error.code in _RETRY_CODES)


class Server:
    """Serves `hubs`, by stream name. A monitor or a replay has the one stream ``""``."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.hubs: dict[str, Hub] = {}
        self.controllers: dict[str, Controller] = {}
        self.on_stream: Callable[[ServerConnection], Awaitable[None]] | None = None
        self.url = ""
        self._watching_all: set[Viewer] = set()
        self._viewers: dict[Viewer, str | None] = {}
        self.metrics = Metrics(lambda: len(self._viewers))

    def publish(self, name: str, events: list[Event], *own: Viewer) -> None:
        self.hubs.setdefault(name, Hub()).publish(events, list(own), self._watching_all)
        for event in events:
            self.metrics.events.labels(event.type).inc()

    def retire(self, name: str) -> None:
        """Forget a stream that is neither running nor watched."""
        if name not in self.controllers and name not in self._viewers.values():
            self.hubs.pop(name, None)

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
            say(f"Local clients will need the token: it cannot be saved ({error.strerror}).")
        try:
            yield
        finally:
            if token_file:
                token_file.unlink(missing_ok=True)
            # A server may come back, so its viewers should try again; a monitor is over.
            code = CloseCode.GOING_AWAY if self.on_stream else CloseCode.NORMAL_CLOSURE
            server.close(close_connections=False)
            await asyncio.gather(*(viewer.dismiss(code, "ended") for viewer in self._viewers))
            with suppress(TimeoutError):
                await asyncio.wait_for(server.wait_closed(), 1)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        path, _, query = request.path.partition("?")
        if path == "/healthz":
            return connection.respond(HTTPStatus.OK, "ok\n")
        if path in _PAGES and self.on_stream:
            page = (WEB / (path[1:] or "index.html")).read_text(encoding="utf-8")
            return _typed(connection.respond(HTTPStatus.OK, page), f"{_PAGES[path]}; charset=utf-8")

        scheme, _, bearer = next(iter(request.headers.get_all("Authorization")), "").partition(" ")
        token = (
            bearer.strip() if scheme.lower() == "bearer" else parse_qs(query).get("token", [""])[0]
        )
        if not (role := self.access.role_of(token)):
            self.metrics.refusals.labels("unauthorized").inc()
            response = connection.respond(
                HTTPStatus.UNAUTHORIZED, "The token is missing or wrong.\n"
            )
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if role == "stream" and path != "/stream":
            self.metrics.refusals.labels("forbidden").inc()
            return connection.respond(HTTPStatus.FORBIDDEN, "This token may only stream.\n")
        if path == "/metrics":
            return _typed(
                connection.respond(HTTPStatus.OK, self.metrics.render()),
                "text/plain; version=0.0.4",
            )
        if path == "/events" or (path == "/stream" and self.on_stream):
            return None
        return connection.respond(
            HTTPStatus.NOT_FOUND, "Use /events, or /stream of `affect serve`.\n"
        )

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
                await self._watch(connection, parse_query(target, WatchQuery))
        except (ConnectionClosed, OSError):
            pass
        except AffectError as error:
            await self._refuse(connection, error)
        except Exception as error:  # one connection's fault must not pass unseen
            say(f"A connection failed: {error!r}")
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

    async def _watch(self, connection: ServerConnection, query: WatchQuery) -> None:
        if len(self._viewers) >= MAX_VIEWERS:
            raise AffectError(f"There are already {MAX_VIEWERS} viewers.", "at_capacity")
        viewer = Viewer(connection, query.wanted | {"error"})
        name = query.stream if self.on_stream else ""
        self._viewers[viewer] = name
        hub = None if name is None else self.hubs.setdefault(name, Hub())
        try:
            if hub:
                await hub.attach(viewer, query.after, query.session)
            else:
                self._watch_all(viewer, query)
            async for message in connection:
                try:
                    self._control(name, message)
                except AffectError as error:
                    deliver(Message.of(error_event(error)), [viewer])
        finally:
            del self._viewers[viewer]
            (hub.viewers if hub else self._watching_all).discard(viewer)
            if name:
                self.retire(name)

    def _watch_all(self, viewer: Viewer, query: WatchQuery) -> None:
        if query.after >= 0:
            gone = "Missed events are kept for each stream. Name one with ?stream= to get them."
            deliver(Message.of(Notice(code="history_gone", message=gone)), [viewer])
        for name in self.controllers:
            if (hub := self.hubs.get(name)) and hub.header:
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


def _typed(response: Response, content_type: str) -> Response:
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = content_type
    return response
