"""Where a client connects, and with which token."""

import os
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import websockets
from websockets.asyncio.client import ClientConnection

from streamer.errors import AffectError
from streamer.server.access import DEFAULT_PORT, is_loopback, local_server


@dataclass(frozen=True)
class Target:
    url: str | None
    token: str | None
    parameters: dict[str, str]
    streams: bool
    tls: ssl.SSLContext | None
    patience: float

    async def open(self, resume: dict[str, str]) -> ClientConnection:
        """The token is looked up each time, since a server that restarts makes a new one."""
        latest = local_server(None)
        url = self.url or (latest.url if latest else f"ws://127.0.0.1:{DEFAULT_PORT}")
        try:
            parts = urlsplit(url if "://" in url else f"ws://{url}")
            local = is_loopback(parts.hostname or "")
            saved = local_server(parts.port or 80) if local else None
        except ValueError as error:
            raise AffectError(f"That is not a URL: {error}.", "usage") from error
        query = dict(parse_qsl(parts.query)) | self.parameters | resume
        in_url = query.pop("token", None)
        token = (
            self.token or in_url or (saved.token if saved else os.environ.get("AFFECT_TOKEN", ""))
        )
        root = parts.path.rstrip("/").removesuffix("/events").removesuffix("/stream")
        secured: dict[str, Any] = {"ssl": self.tls} if self.tls else {}
        place = f"{parts.scheme.replace('http', 'ws')}://{parts.netloc}{root}"
        try:
            return await websockets.connect(
                f"{place}/{'stream' if self.streams else 'events'}?{urlencode(query)}",
                additional_headers={"Authorization": f"Bearer {token}"},
                compression=None,
                proxy=None if local else True,
                ping_timeout=60,
                **secured,
            )
        except websockets.InvalidStatus as error:
            status = error.response.status_code
            code = {401: "unauthorized", 403: "forbidden"}.get(
                status, "unreachable" if status >= 500 else "refused"
            )
            cause = bytes(error.response.body).decode(errors="replace").strip()[:200]
            raise AffectError(f"{place} answered {status}: {cause}", code) from error
        except (websockets.InvalidURI, ssl.SSLCertVerificationError) as error:
            raise AffectError(f"Cannot connect to {place}: {error}", "refused") from error
        except (OSError, websockets.WebSocketException) as error:
            raise AffectError(
                f"Nothing answers at {place}. Start `affect monitor` or `affect serve`.",
                "unreachable",
            ) from error
