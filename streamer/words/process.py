"""A recogniser in a process of its own: if it hangs or crashes, only words are lost."""

import itertools
import multiprocessing
import queue
import signal
import threading
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from streamer.errors import AffectError
from streamer.support.timebase import RATE, Floats
from streamer.words.choice import WordChoice
from streamer.words.transcript import Transcript

STALL_SECONDS = 10.0
_LOAD_SECONDS = 120.0
_MAX_BACKLOG = 120 * RATE  # samples per stream
_PIECE = RATE  # so that progress shows at least once a second of audio
_PATIENCE = 0.015  # seconds that an utterance waits for its words

# A request is (stream, utterance, samples). No samples end the utterance; no utterance, the stream.
Request = tuple[int, int | None, Floats | None]


def _work(pipe: Connection, choice: WordChoice) -> None:
    from streamer.words.reader import DirectTranscriber, WordReader

    for name in (signal.SIGINT, signal.SIGTERM):  # the parent still wants the last words
        signal.signal(name, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        try:
            reader = WordReader(choice)
        except AffectError as error:
            pipe.send(str(error))
            return
        pipe.send(None)
        streams: dict[int, DirectTranscriber] = {}
        while True:
            stream, utterance, samples = pipe.recv()
            transcriber = streams.setdefault(stream, DirectTranscriber(reader, partials=True))
            if utterance is None:
                del streams[stream]
            elif samples is None:
                transcriber.finish(utterance)
            else:
                transcriber.feed(utterance, samples)
            pipe.send(transcriber.collect())


class RecognizerProcess:
    """Serves any number of streams, and is started again after a failure."""

    def __init__(self, choice: WordChoice) -> None:
        self._choice = choice
        self._requests: queue.SimpleQueue[tuple[ProcessTranscriber, Request] | None] = (
            queue.SimpleQueue()
        )
        self._keys = itertools.count()
        self._broken: str | None = None
        self._closing = False
        self._generation = 0
        self.streams = 0
        self._spawn()
        self._thread = threading.Thread(target=self._relay, name="recogniser", daemon=True)
        self._thread.start()

    def transcriber(self) -> "ProcessTranscriber":
        self.streams += 1
        return ProcessTranscriber(self, next(self._keys))

    def submit(self, sender: "ProcessTranscriber", request: Request) -> None:
        self._requests.put((sender, request))

    def close(self) -> None:
        self._closing = True
        self._requests.put(None)
        self._process.kill()
        self._thread.join()
        self._process.kill()  # the thread may have been starting a new one
        self._process.join()

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_work, args=(far_end, self._choice))
        self._process.start()
        far_end.close()
        self._loaded = False
        self._generation += 1

    def _relay(self) -> None:
        began_in: dict[tuple[int, int | None], int] = {}
        while (item := self._requests.get()) and not self._closing:
            sender, request = item
            stream, utterance, samples = request
            results = None
            if began_in.setdefault((stream, utterance), self._generation) == self._generation:
                results = self._ask(request)
            if samples is None:
                del began_in[stream, utterance]
                if results is None and utterance is not None:
                    cause = (
                        self._broken or "The recogniser stopped responding, and was started again."
                    )
                    results = [Transcript(id=utterance, failure=cause)]
            sender.deliver(results or [], 0 if samples is None else len(samples))

    def _ask(self, request: Request) -> list[Transcript] | None:
        if not self._loaded and not self._broken:
            try:
                self._broken = self._answer(_LOAD_SECONDS)
            except (EOFError, OSError):
                self._broken = "The recogniser did not start. Run `affect doctor`."
            self._loaded = True
        if self._broken:
            return None
        try:
            self._pipe.send(request)
            results: list[Transcript] = self._answer(STALL_SECONDS)
        except (EOFError, OSError):
            self._process.kill()
            self._process.join()
            self._pipe.close()
            if not self._closing:
                self._spawn()
            return None
        return results

    def _answer(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise TimeoutError
        return self._pipe.recv()


class ProcessTranscriber:
    """One stream's side of a `RecognizerProcess`. Feeding it never blocks."""

    def __init__(self, process: RecognizerProcess, key: int) -> None:
        self._process = process
        self._key = key
        self._arrived = threading.Condition()
        self._ready: deque[Transcript] = deque()
        self._unanswered = self._backlog = 0
        self._overflowed: set[int] = set()

    def feed(self, utterance: int, samples: Floats) -> None:
        for start in range(0, len(samples), _PIECE):
            if self._backlog > _MAX_BACKLOG:
                self._overflowed.add(utterance)
            if utterance not in self._overflowed:
                self._send(utterance, samples[start : start + _PIECE])

    def finish(self, utterance: int) -> None:
        self._send(utterance, None)

    def collect(self, awaited: int | None = None) -> list[Transcript]:
        with self._arrived:
            if awaited is not None:
                self._arrived.wait_for(lambda: not self._unanswered, _PATIENCE)
            ready, self._ready = self._ready, deque()
        return [self._checked(transcript) for transcript in ready]

    @property
    def backlog(self) -> float:
        """Seconds of audio that the recogniser has yet to hear."""
        return self._backlog / RATE

    def close(self) -> None:
        self._process.streams -= 1
        self._send(None, None)

    def deliver(self, transcripts: list[Transcript], samples: int) -> None:
        with self._arrived:
            self._ready += transcripts
            self._unanswered -= 1
            self._backlog -= samples
            self._arrived.notify_all()

    def _send(self, utterance: int | None, samples: Floats | None) -> None:
        with self._arrived:
            self._unanswered += 1
            self._backlog += 0 if samples is None else len(samples)
        self._process.submit(self, (self._key, utterance, samples))

    def _checked(self, transcript: Transcript) -> Transcript:
        if not transcript.final or transcript.id not in self._overflowed:
            return transcript
        self._overflowed.remove(transcript.id)
        return Transcript(
            id=transcript.id, failure="The recogniser cannot keep up with the speech."
        )
