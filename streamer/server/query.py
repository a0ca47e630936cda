"""The query parameters of /events and /stream."""

from typing import Annotated, Literal, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta

from streamer.errors import AffectError
from streamer.protocol.events import TYPES

StreamName = Annotated[str, Meta(min_length=1, max_length=64)]


class _Query(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    token: str = ""
    types: str = ""

    @property
    def wanted(self) -> frozenset[str]:
        return frozenset(name.strip() for name in self.types.split(",")) if self.types else TYPES


class WatchQuery(_Query, kw_only=True):
    stream: StreamName | None = None
    after: Annotated[int, Meta(ge=-1)] = -1
    session: str | None = None


class StreamQuery(_Query, kw_only=True):
    name: StreamName | None = None
    rate: int = 16000
    channels: int = 1
    format: Literal["s16le", "f32le", "mulaw", "alaw", "auto"] = "s16le"
    channel: int | None = None
    speakers: Annotated[str, Meta(pattern=r"^(auto|[1-9]|1[0-6])$")] | None = None
    split_channels: bool | None = None
    min_pause: float | None = None
    max_utterance: float | None = None
    language: (
        Annotated[str, Meta(pattern=r"^[A-Za-z]{2,3}([-_]\w{1,8})*$", max_length=35)] | None
    ) = None
    asr: Literal["auto", "moonshine", "vosk", "sphinx", "none"] | None = None


Query = TypeVar("Query", bound=_Query)


def parse_query(target: str, kind: type[Query]) -> Query:
    try:
        query = msgspec.convert(dict(parse_qsl(target.partition("?")[2])), kind, strict=False)
    except ValueError as error:
        raise AffectError(f"The query is wrong: {error}.", "bad_request") from error
    if unknown := query.wanted - TYPES:
        raise AffectError(f"There is no event type '{min(unknown)}'.", "bad_request")
    return query
