"""Turning one stream's utterances into words, in the caller's thread."""

from dataclasses import dataclass, field
from typing import Any

from streamer.audio.pcm import as_pcm
from streamer.support.timebase import RATE, Floats
from streamer.words import word_times
from streamer.words.choice import WordChoice
from streamer.words.moonshine import Moonshine
from streamer.words.recognizers import Decoding, Recognizer, Sphinx, Vosk
from streamer.words.second_pass import SecondPass
from streamer.words.transcript import Request, Transcript

_BLOCK_BYTES = 2 * RATE // 10  # fixed, because the block size changes the words
_BLOCKS_PER_PARTIAL = 3


class Recognizers:
    """The loaded recognisers, shared between streams. `running` is the one that listens along."""

    def __init__(self, choice: WordChoice, listens_along: bool) -> None:
        self.moonshine = Moonshine(*choice.moonshine_files) if choice.hears_whole else None
        if self.moonshine:
            word_times.warm_up()
        self.running: Recognizer | None = None
        if listens_along:
            self.running = Vosk(choice.vosk_model) if choice.vosk_model else Sphinx()


@dataclass
class _Running:
    decoding: Decoding
    rest: bytearray = field(default_factory=bytearray)
    blocks: int = 0


class DirectTranscriber:
    """Its words are never late. With `partials` it also gives the words so far."""

    def __init__(self, recognizers: Recognizers, *, partials: bool = False) -> None:
        self.listens_along = recognizers.running is not None
        self.hears_whole = recognizers.moonshine is not None
        self.works_ahead = False  # here it would only hold up the caller
        self._recognizer = recognizers.running
        self._second_pass = SecondPass(recognizers.moonshine) if recognizers.moonshine else None
        self._partials = partials
        self._running: dict[int, _Running] = {}
        self._memory: dict[str, Any] = {}
        self._ready: list[Transcript] = []

    def submit(self, request: Request) -> None:
        action, utterance, samples = request
        if action == "hear":
            self._hear(utterance, samples)
        elif action == "forget":
            self._forget(utterance)
        elif action == "finish":
            self._ready.append(self._finish(utterance, samples))
        elif self._second_pass:
            self._second_pass.prepare(utterance, samples)

    def collect(self) -> list[Transcript]:
        ready, self._ready = self._ready, []
        return ready

    def text_of(self, samples: Floats) -> str:
        """Of one whole clip."""
        return self._finish(0, samples).text

    def _hear(self, utterance: int, samples: Floats) -> None:
        if not self._recognizer:
            return
        if utterance not in self._running:
            self._running[utterance] = _Running(self._recognizer.begin(self._memory))
        state = self._running[utterance]
        state.rest += as_pcm(samples)
        while len(state.rest) >= _BLOCK_BYTES:
            state.decoding.accept(bytes(state.rest[:_BLOCK_BYTES]))
            del state.rest[:_BLOCK_BYTES]
            state.blocks += 1
            if self._partials and state.blocks % _BLOCKS_PER_PARTIAL == 0:
                self._ready.append(
                    Transcript(id=utterance, text=state.decoding.partial(), final=False)
                )

    def _forget(self, utterance: int) -> None:
        if dropped := self._running.pop(utterance, None):
            dropped.decoding.abandon()

    def _finish(self, utterance: int, samples: Floats) -> Transcript:
        if self._second_pass:
            self._forget(utterance)
            return self._second_pass.finish(utterance, samples)
        if utterance not in self._running:
            self._hear(utterance, samples)
        state = self._running.pop(utterance)
        if state.rest:
            state.decoding.accept(bytes(state.rest))
        words = state.decoding.finish()
        return Transcript(id=utterance, text=" ".join(each.word for each in words), words=words)
