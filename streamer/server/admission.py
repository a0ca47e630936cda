"""What is answered over plain HTTP, and who may go on to a websocket."""

from http import HTTPStatus
from urllib.parse import parse_qs

from websockets import Request, Response
from websockets.asyncio.server import ServerConnection

from streamer.server.access import Access
from streamer.server.metrics import Metrics
from streamer.support.locations import WEB

_PAGES = {"/": "text/html", "/view.css": "text/css"} | dict.fromkeys(
    ("/app.js", "/capture.js", "/view.js"), "text/javascript"
)


def admit(
    connection: ServerConnection,
    request: Request,
    access: Access,
    metrics: Metrics,
    *,
    takes_streams: bool,
) -> Response | None:
    """The answer, or None to open the websocket."""
    path, _, query = request.path.partition("?")
    if path == "/healthz":
        return connection.respond(HTTPStatus.OK, "ok\n")
    if path in _PAGES and takes_streams:
        page = (WEB / (path[1:] or "index.html")).read_text(encoding="utf-8")
        return _typed(connection.respond(HTTPStatus.OK, page), f"{_PAGES[path]}; charset=utf-8")

    scheme, _, bearer = next(iter(request.headers.get_all("Authorization")), "").partition(" ")
    token = bearer.strip() if scheme.lower() == "bearer" else parse_qs(query).get("token", [""])[0]
    if not (role := access.role_of(token)):
        metrics.refusals.labels("unauthorized").inc()
        response = connection.respond(HTTPStatus.UNAUTHORIZED, "The token is missing or wrong.\n")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    if role == "stream" and path != "/stream":
        metrics.refusals.labels("forbidden").inc()
        return connection.respond(HTTPStatus.FORBIDDEN, "This token may only stream.\n")
    if path == "/metrics":
        return _typed(
            connection.respond(HTTPStatus.OK, metrics.render()),
            "text/plain; version=0.0.4",
        )
    if path == "/events" or (path == "/stream" and takes_streams):
        return None
    return connection.respond(HTTPStatus.NOT_FOUND, "Use /events, or /stream of `affect serve`.\n")


def _typed(response: Response, content_type: str) -> Response:
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = content_type
    return response
