"""Recognisers in a process of their own: if they hang or crash, only words are lost."""

import itertools
import multiprocessing
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Self

from streamer.errors import AffectError
from streamer.support.signals import STOP_SIGNALS
from streamer.support.timebase import RATE
from streamer.words.choice import WordChoice
from streamer.words.transcript import Request, Transcript

STALL_SECONDS = 5.0  # and a quarter of the length of the request's audio
_LOAD_SECONDS = 120.0
_MAX_BACKLOG = 120 * RATE  # samples per stream
_PIECE = RATE  # so that progress shows at least once a second of audio
_NO_START = "The recogniser did not start. Run `affect doctor`."


def _work(pipe: Connection, choice: WordChoice) -> None:
    for number in STOP_SIGNALS:  # the parent still wants the last words
        signal.signal(number, signal.SIG_IGN)
    from streamer.words.transcriber import DirectTranscriber, Recognizers

    with suppress(EOFError, ConnectionError):
        try:
            recognizers = Recognizers(choice, choice.listens_along(True))
        except AffectError as error:
            pipe.send(str(error))
            return
        pipe.send(None)
        streams: dict[int, DirectTranscriber] = {}
        while True:
            stream, request = pipe.recv()
            transcriber = streams.setdefault(stream, DirectTranscriber(recognizers, partials=True))
            if request is None:
                del streams[stream]
            else:
                transcriber.submit(request)
            pipe.send(transcriber.collect())


class RecognizerProcess:
    """Serves any number of streams, and is started again after a failure.

    `choice` is what it runs, which changes if an optional part does not load. `worked` counts the
    seconds that it has spent on requests.
    """

    def __init__(self, choice: WordChoice) -> None:
        self.choice = choice
        self.worked = 0.0
        self._requests: queue.SimpleQueue[tuple[ProcessTranscriber, Request | None] | None] = (
            queue.SimpleQueue()
        )
        self._keys = itertools.count()
        self._broken: str | None = None
        self._closing = False
        self._generation = 0
        self._spawn()
        self._thread = threading.Thread(target=self._relay, name="recogniser", daemon=True)
        self._thread.start()

    def transcriber(self, on_words: Callable[[], object] = lambda: None) -> "ProcessTranscriber":
        """`on_words` is called, in another thread, when an utterance's final words are in."""
        return ProcessTranscriber(self, next(self._keys), on_words)

    def submit(self, sender: "ProcessTranscriber", request: Request | None) -> None:
        """No request ends the sender's stream."""
        self._requests.put((sender, request))

    def close(self) -> None:
        self._closing = True
        self._requests.put(None)
        self._process.kill()
        self._thread.join()
        self._process.kill()  # the thread may have been starting a new one
        self._process.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        process = context.Process(target=_work, args=(far_end, replace(self.choice, lexicon=None)))
        process.start()
        far_end.close()
        self._pipe, self._process = pipe, process  # only now, since `close` may come at any time
        self._generation += 1

    def _restart(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        if not self._closing:
            self._spawn()
            self._await_loading()

    def _await_loading(self) -> None:
        try:
            self._broken = self._pipe.recv() if self._pipe.poll(_LOAD_SECONDS) else _NO_START
        except (EOFError, OSError):
            self._broken = _NO_START
        if self._broken and (lesser := self.choice.after(self._broken)):
            self.choice = lesser
            self._restart()

    def _relay(self) -> None:
        self._await_loading()
        began_in: dict[tuple[int, int], int] = {}
        while (item := self._requests.get()) and not self._closing:
            sender, request = item
            if request is None:
                self._ask(sender.key, None)
                continue
            if self._pipe.closed and not self._broken:
                self._restart()
            own = sender.key, request.utterance
            results: list[Transcript] | None = None
            if request.action == "prepare" and not self._requests.empty():
                results = []  # what is sure to be needed goes first
            elif began_in.setdefault(own, self._generation) == self._generation or (
                request.action != "hear" and self.choice.hears_whole  # it needs nothing earlier
            ):
                results = self._ask(sender.key, request)
            if request.action == "finish":
                began_in.pop(own, None)
                cause = self._broken or "The recogniser stopped responding, and was started again."
                results = results or [Transcript(id=request.utterance, failure=cause)]
            sender.deliver(results or [], len(request.samples))

    def _ask(self, stream: int, request: Request | None) -> list[Transcript] | None:
        if self._broken or self._pipe.closed:
            return None
        audio_seconds = len(request.samples) / RATE if request else 0
        # A process that hangs does not read, and a long request would wait in the pipe for good.
        watchdog = threading.Timer(STALL_SECONDS + audio_seconds / 4, self._process.kill)
        watchdog.start()
        began = time.monotonic()
        try:
            self._pipe.send((stream, request))
            results: list[Transcript] = self._pipe.recv()
        except (EOFError, OSError):
            self._pipe.close()
            return None
        finally:
            watchdog.cancel()
            self.worked += time.monotonic() - began
        return results


class ProcessTranscriber:
    """One stream's side of a `RecognizerProcess`. It never blocks."""

    def __init__(
        self, process: RecognizerProcess, key: int, on_words: Callable[[], object]
    ) -> None:
        self.key = key
        self._process = process
        self._on_words = on_words
        self._ready: deque[Transcript] = deque()
        self._sent = self._answered = 0  # samples; each is counted by one thread only
        self._overflowed: set[int] = set()

    @property
    def backlog(self) -> float:
        """Seconds of audio that the recogniser has yet to hear."""
        return (self._sent - self._answered) / RATE

    def submit(self, request: Request) -> None:
        if self._sent - self._answered > _MAX_BACKLOG:
            self._overflowed.add(request.utterance)
        if request.utterance in self._overflowed:
            parts = [request.samples[:0]] * (request.action == "finish")
        elif request.action == "hear":
            parts = [
                request.samples[at : at + _PIECE] for at in range(0, len(request.samples), _PIECE)
            ]
        else:
            parts = [request.samples]
        for samples in parts:
            self._sent += len(samples)
            self._process.submit(self, request._replace(samples=samples))

    def collect(self) -> list[Transcript]:
        return [self._checked(self._ready.popleft()) for _ in range(len(self._ready))]

    def close(self) -> None:
        self._process.submit(self, None)

    def deliver(self, transcripts: list[Transcript], samples: int) -> None:
        self._ready.extend(transcripts)
        self._answered += samples
        if any(each.final for each in transcripts):
            self._on_words()

    def _checked(self, transcript: Transcript) -> Transcript:
        if not transcript.final or transcript.id not in self._overflowed:
            return transcript
        self._overflowed.remove(transcript.id)
        return Transcript(
            id=transcript.id, failure="The recogniser cannot keep up with the speech."
        )
