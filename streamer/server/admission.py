"""What is answered over plain HTTP, and who may go on to a websocket."""

from http import HTTPStatus

import msgspec
from websockets import Request, Response
from websockets.asyncio.server import ServerConnection

from streamer.server.access import Access
from streamer.server.metrics import Metrics
from streamer.web.pages import Page, render_page, web_file

_PAGES: dict[str, Page] = {"/": "live", "/overlay": "overlay"}
_ALLOWED = {"stream": ("/stream", "may only stream"), "watch": ("/events", "may only watch scores")}
_ADVICE = {
    "/events": "To watch, open / in a browser, run `affect dashboard`, or use streamer.connect().",
    "/stream": "To send a file or a microphone, run `affect send`, or open / in a browser.",
}


class Service(msgspec.Struct):
    """What /access tells a page, since a browser cannot see why a websocket was refused."""

    role: str = ""
    takes_streams: bool = False
    recording: bool = False
    keeps_audio: bool = False


def admit(
    connection: ServerConnection,
    request: Request,
    access: Access,
    metrics: Metrics,
    service: Service,
) -> Response | None:
    """The answer, or None to open the websocket."""

    def answer(text: str, kind: str = "text/plain", status: int = HTTPStatus.OK) -> Response:
        response = connection.respond(status, text)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        response.headers["Cache-Control"] = "no-store"
        return response

    path, role = request.path.partition("?")[0], access.role_of(request)
    if path == "/healthz":
        return answer("ok\n")
    if path in _PAGES:
        return answer(render_page(_PAGES[path]), "text/html")
    if path == "/capture.js":
        return answer(web_file("capture.js"), "text/javascript")
    is_socket = path == "/events" or (path == "/stream" and service.takes_streams)
    is_plain = is_socket and not request.headers.get_all("Upgrade")
    advice = (
        f"{path} is a websocket: connect with ws:// or wss://. {_ADVICE[path]}\n"
        if is_plain
        else ""
    )
    if not role:
        metrics.refusals.labels("unauthorized").inc()
        response = answer(
            f"The token is missing or wrong.\n{advice}", status=HTTPStatus.UNAUTHORIZED
        )
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    if path == "/access":
        told = msgspec.structs.replace(service, role=role)
        return answer(msgspec.json.encode(told).decode(), "application/json")
    if role in _ALLOWED and path != _ALLOWED[role][0]:
        metrics.refusals.labels("forbidden").inc()
        return answer(f"This token {_ALLOWED[role][1]}.\n", status=HTTPStatus.FORBIDDEN)
    if path == "/metrics":
        return answer(metrics.render(), "text/plain; version=0.0.4")
    if is_plain:
        response = answer(advice, status=HTTPStatus.UPGRADE_REQUIRED)
        response.headers["Upgrade"] = "websocket"
        return response
    if is_socket:
        return None
    return answer("Use /events, or /stream of `affect serve`.\n", status=HTTPStatus.NOT_FOUND)
