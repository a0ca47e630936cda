"""What passes between the server and its workers. `key` numbers a stream."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from streamer.protocol.controls import AnyControl
from streamer.protocol.events import Error
from streamer.server.messages import Message
from streamer.server.query import StreamQuery

Kind = TypeVar("Kind")

BEAT_SECONDS = 1.0


class _Note(Struct, tag=True, array_like=True):
    pass


class Open(_Note):
    key: int
    name: str
    query: StreamQuery
    paused: bool


class Audio(_Note):
    """Its last byte came at this steady time and UTC."""

    key: int
    data: bytearray
    arrived: tuple[float, float]


class Say(_Note):
    """A control, or what was wrong with one."""

    key: int
    item: AnyControl | Error


class Finish(_Note):
    key: int
    reason: str


class Ready(_Note):
    """Sent when the models are loaded, and then as a sign of life."""

    failure: Error | None = None
    capacity: int = 0


class Events(_Note):
    """`taken` counts the notes of `Audio` and `Say` for which there is room again."""

    key: int
    messages: list[Message] = []
    taken: int = 0
    audio_seconds: float = 0.0
    delay: float | None = None


class Closed(_Note):
    """With a `refusal`, the session never began."""

    key: int
    ending: str
    is_paused: bool = False
    recording_failure: str | None = None
    refusal: Error | None = None


ToWorker = Open | Audio | Say | Finish
FromWorker = Ready | Events | Closed


def pack(notes: Sequence[ToWorker | FromWorker]) -> bytes:
    body = msgspec.msgpack.encode(notes)
    return len(body).to_bytes(4) + body


class NoteReader(Generic[Kind]):
    """Takes bytes cut anywhere."""

    def __init__(self, decoder: msgspec.msgpack.Decoder[list[Kind]]) -> None:
        self._decoder, self._buffer = decoder, bytearray()

    def push(self, data: bytes) -> list[Kind]:
        self._buffer += data
        notes = []
        while len(self._buffer) >= (end := 4 + int.from_bytes(self._buffer[:4])):
            notes += self._decoder.decode(self._buffer[4:end])
            del self._buffer[:end]
        return notes
