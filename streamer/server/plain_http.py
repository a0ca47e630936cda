"""Answering an upload, which the websocket library would hang up on without a word."""

from websockets.asyncio.server import ServerConnection

_ADVICE = (
    b"This server takes audio over a websocket, not by POST or PUT.\n"
    b"Run `affect send FILE`, open / in a browser, or connect to ws://HOST/stream?format=auto.\n"
)
_ANSWER = (
    b"HTTP/1.1 405 Method Not Allowed\r\nAllow: GET\r\nConnection: close\r\n"
    b"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%b" % (len(_ADVICE), _ADVICE)
)


class BodyRefusing(ServerConnection):
    """The body is read and dropped, until the handshake times out, so that the answer arrives."""

    _is_upload: bool | None = None

    def data_received(self, data: bytes) -> None:
        if self._is_upload is None:
            self._is_upload = data.startswith((b"POST ", b"PUT ", b"PATCH "))
            if self._is_upload:
                self.transport.write(_ANSWER)
        if not self._is_upload:
            super().data_received(data)
