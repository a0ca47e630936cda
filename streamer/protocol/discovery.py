"""How local programs find a running server and its token."""

import ipaddress
from contextlib import suppress
from pathlib import Path

import msgspec

from streamer.support.locations import cache_folder, private_cache
from streamer.support.outputs import owner_only

DEFAULT_PORT = 8765


class LocalServer(msgspec.Struct):
    """What a running server leaves in an owner-only file, named after its port."""

    url: str
    token: str
    stream_token: str


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def announce(server: LocalServer, port: int) -> Path:
    path = private_cache("servers") / f"{port}.json"
    with open(path, "wb", opener=owner_only) as file:
        file.write(msgspec.json.encode(server))
    return path


def local_servers(port: int | None = None) -> list[LocalServer]:
    """Those announced on this port or on any, the newest first. A killed one is still listed."""
    found = []
    for file in (cache_folder() / "servers").glob(f"{port or '*'}.json"):
        with suppress(OSError, ValueError):
            found.append(
                (file.stat().st_mtime, msgspec.json.decode(file.read_bytes(), type=LocalServer))
            )
    return [server for _, server in sorted(found, key=lambda entry: -entry[0])]
