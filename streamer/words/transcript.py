"""What passes between the analysis and a recogniser."""

from typing import Literal, NamedTuple, Protocol

import msgspec

from streamer.protocol.events import Word
from streamer.support.timebase import Floats


class Request(NamedTuple):
    """`hear` brings the next samples of an utterance to a recogniser that listens along, and
    `forget` takes them all back.

    `finish` ends it, and brings all its samples if the recogniser has not had them, or hears it
    whole. `prepare` brings them in a pause that may prove to be the end, so that the words are
    ready by then.
    """

    action: Literal["hear", "forget", "prepare", "finish"]
    utterance: int
    samples: Floats


class Transcript(msgspec.Struct, kw_only=True):
    """The words of utterance `id`, timed from its start. Until `final`, only `text` is set."""

    id: int
    text: str = ""
    final: bool = True
    words: list[Word] = []
    failure: str | None = None
    seems_foreign: bool = False


class Transcriber(Protocol):
    """Serves one stream. Each finished utterance gets exactly one final transcript."""

    listens_along: bool
    hears_whole: bool
    works_ahead: bool  # whether `prepare` is of use

    def submit(self, request: Request) -> None: ...

    def collect(self) -> list[Transcript]:
        """What has come in since the last call."""


class Mailbox:
    """A transcriber that only holds what passes, so that its owner can do the I/O."""

    def __init__(self, *, listens_along: bool, hears_whole: bool) -> None:
        self.listens_along, self.hears_whole = listens_along, hears_whole
        self.works_ahead = hears_whole
        self.requests: list[Request] = []
        self.answers: list[Transcript] = []

    def submit(self, request: Request) -> None:
        self.requests.append(request)

    def collect(self) -> list[Transcript]:
        answers, self.answers = self.answers, []
        return answers
