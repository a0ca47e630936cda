"""A session's side of a recogniser that runs elsewhere."""

import threading
from collections.abc import Callable

from streamer.protocol.events import Notice
from streamer.support.clocks import steady_time
from streamer.words.process import RecognizerProcess
from streamer.words.transcript import Mailbox

PATIENCE_SECONDS = 10.0  # that a live utterance waits for its words


class LateWords:
    """Carries the analyzer's `mailbox` to the process and back. `wake` is called from there."""

    def __init__(
        self, process: RecognizerProcess, wake: Callable[[], object], *, running_words: bool
    ) -> None:
        def on_words() -> None:
            self._arrived.set()
            wake()

        self.mailbox = Mailbox(
            listens_along=process.choice.listens_along(running_words),
            hears_whole=process.choice.hears_whole,
        )
        self._arrived = threading.Event()
        self._process, self._choice = process, process.choice
        self._line = process.transcriber(on_words)
        self._waiting_since: dict[int, float] = {}

    @property
    def backlog(self) -> float:
        return self._line.backlog

    def exchange(self, *, is_ahead: bool) -> list[Notice]:
        """Audio that is ahead has no pause in which to prepare its words."""
        self._arrived.clear()
        for request in self.mailbox.requests:
            if not (is_ahead and request.action == "prepare"):
                self._line.submit(request)
        self.mailbox.requests.clear()
        self.mailbox.answers += self._line.collect()
        if self._choice is self._process.choice:
            return []
        self._choice = self._process.choice
        return [Notice(code="missing_parts", message=self._choice.missing or "")]

    def overdue(self, awaited: list[int]) -> list[int]:
        now = steady_time()
        self._waiting_since = {number: self._waiting_since.get(number, now) for number in awaited}
        return [n for n, since in self._waiting_since.items() if now - since > PATIENCE_SECONDS]

    def wait(self, seconds: float) -> None:
        self._arrived.wait(seconds)

    def close(self) -> None:
        self._line.close()
