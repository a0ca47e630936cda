"""What passes between the analysis and a recogniser."""

from typing import Literal, NamedTuple, Protocol

import msgspec

from streamer.protocol.events import Word
from streamer.support.timebase import Floats


class Request(NamedTuple):
    """`hear` brings the next samples of an utterance to a recogniser that listens along.

    `finish` ends it, and brings all its samples to one that hears it whole. `prepare` does the
    same in a pause that may prove to be the end, so that the words are ready by then.
    """

    action: Literal["hear", "prepare", "finish"]
    utterance: int
    samples: Floats


class Transcript(msgspec.Struct, kw_only=True):
    """The words of utterance `id`, timed from its start. Until `final`, only `text` is set."""

    id: int
    text: str = ""
    final: bool = True
    words: list[Word] = []
    failure: str | None = None


class Transcriber(Protocol):
    """Serves one stream. Each finished utterance gets exactly one final transcript."""

    def submit(self, request: Request) -> None: ...

    def collect(self) -> list[Transcript]:
        """What has come in since the last call."""


class Mailbox:
    """A transcriber that only holds what passes, so that its owner can do the I/O."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.answers: list[Transcript] = []

    def submit(self, request: Request) -> None:
        self.requests.append(request)

    def collect(self) -> list[Transcript]:
        answers, self.answers = self.answers, []
        return answers
