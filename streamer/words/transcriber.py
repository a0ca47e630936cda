"""Turning one stream's utterances into words, in the caller's thread."""

from dataclasses import dataclass, field
from typing import Any

from streamer.audio.pcm import as_pcm
from streamer.support.timebase import RATE, Floats
from streamer.words.choice import WordChoice
from streamer.words.recognizers import Decoding, Recognizer, Sphinx, Vosk
from streamer.words.transcript import Request, Transcript

_BLOCK_BYTES = 2 * RATE // 10  # fixed, because the block size changes the words
_BLOCKS_PER_PARTIAL = 3


class Recognizers:
    """The loaded recognisers, shared between streams."""

    def __init__(self, choice: WordChoice, listens_along: bool = True) -> None:
        self.running: Recognizer = Vosk(choice.vosk_model) if choice.vosk_model else Sphinx()


@dataclass
class _Running:
    decoding: Decoding
    rest: bytearray = field(default_factory=bytearray)
    blocks: int = 0


class DirectTranscriber:
    """Its words are never late. With `partials` it also gives the words so far."""

    def __init__(self, recognizers: Recognizers, *, partials: bool = False) -> None:
        self._recognizers = recognizers
        self._partials = partials
        self._running: dict[int, _Running] = {}
        self._memory: dict[str, Any] = {}
        self._ready: list[Transcript] = []

    def submit(self, request: Request) -> None:
        if request.action == "hear":
            self._hear(request.utterance, request.samples)
        elif request.action == "finish":
            self._ready.append(self._finish(request.utterance))

    def collect(self) -> list[Transcript]:
        ready, self._ready = self._ready, []
        return ready

    def text_of(self, samples: Floats) -> str:
        """Of one whole clip."""
        self._hear(0, samples)
        return self._finish(0).text

    def _hear(self, utterance: int, samples: Floats) -> None:
        if utterance not in self._running:
            self._running[utterance] = _Running(self._recognizers.running.begin(self._memory))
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

    def _finish(self, utterance: int) -> Transcript:
        state = self._running.pop(utterance)
        if state.rest:
            state.decoding.accept(bytes(state.rest))
        words = state.decoding.finish()
        return Transcript(id=utterance, text=" ".join(each.word for each in words), words=words)
