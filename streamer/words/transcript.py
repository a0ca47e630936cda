"""What the core asks of whatever turns its utterances into words."""

from typing import Protocol

import msgspec

from streamer.protocol.events import TextScores, Word
from streamer.support.timebase import Floats


class Transcript(msgspec.Struct, kw_only=True):
    """The words of utterance `id`, timed from its start. Until `final`, only `text` is set."""

    id: int
    text: str = ""
    final: bool = True
    words: list[Word] = []
    scores: TextScores | None = None
    statistics: list[float] | None = None
    failure: str | None = None


class Transcriber(Protocol):
    """Serves one stream. Each finished utterance gets exactly one final transcript."""

    def feed(self, utterance: int, samples: Floats) -> None: ...

    def finish(self, utterance: int) -> None: ...

    def collect(self, awaited: int | None = None) -> list[Transcript]:
        """What has come in. It may wait a moment for the `awaited` utterance."""
