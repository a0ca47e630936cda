"""From an utterance's audio to its rated words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamer.protocol.events import TextScores
from streamer.scoring.fusion import bounded, trust
from streamer.support.locations import MODELS
from streamer.support.timebase import RATE, Floats
from streamer.words.choice import WordChoice
from streamer.words.lexicon import Lexicon
from streamer.words.recognizers import Decoding, Recognizer, Sphinx, Vosk
from streamer.words.sentences import SentenceModel
from streamer.words.spelling import spoken_words
from streamer.words.transcript import Transcript

BLOCK = RATE // 10  # fixed, because the block size changes the words
_BLOCKS_PER_PARTIAL = 3


class TextScorer:
    """The sentence model for English; otherwise paper 1's SVR on the lexicon's statistics."""

    def __init__(self, lexicon: Lexicon | None, *, sentences: bool) -> None:
        self._lexicon = lexicon
        self._sentences = SentenceModel() if sentences else None
        if lexicon and not sentences:
            from streamer.scoring.model import Model

            self._svr = Model.load(MODELS / "lexicon")

    def score(self, words: list[str]) -> tuple[float, float] | None:
        """Valence and arousal, or None where the words give nothing to go on."""
        scores = None
        if self._sentences:
            scores = self._sentences.score(words)
        elif self._lexicon and any(self._lexicon.rate(words)):
            outputs = self._svr.outputs(np.array([self._lexicon.statistics(words)], np.float32))
            scores = outputs["valence"].item(), outputs["arousal"].item()
        return (bounded(scores[0]), bounded(scores[1])) if scores else None


class WordReader:
    """The loaded recogniser and text models, shared between streams."""

    def __init__(self, choice: WordChoice) -> None:
        self.recognizer: Recognizer = Vosk(choice.vosk_model) if choice.vosk_model else Sphinx()
        self._lexicon = choice.lexicon
        self._scorer = TextScorer(choice.lexicon, sentences=choice.english)
        if self._lexicon:
            self._lexicon.rate(["-"])  # loads the lemmas now, not during the first utterance

    def conclude(self, utterance: int, decoding: Decoding) -> Transcript:
        words = decoding.finish()
        transcript = Transcript(id=utterance, text=" ".join(w.word for w in words), words=words)
        spoken = [" ".join(spoken_words(word.word)) for word in words]
        if scores := self._scorer.score(spoken):
            transcript.scores = TextScores(
                valence=scores[0], arousal=scores[1], weight=trust(words)
            )
        if self._lexicon:
            transcript.statistics = self._lexicon.statistics(spoken)
            for word, rating in zip(words, self._lexicon.rate(spoken), strict=True):
                if rating:
                    word.valence, word.arousal = map(bounded, rating)
        return transcript


@dataclass
class _Open:
    decoding: Decoding
    rest: bytearray = field(default_factory=bytearray)
    blocks: int = 0


class DirectTranscriber:
    """Recognises in the caller's thread, so its words are never late."""

    def __init__(self, reader: WordReader, *, partials: bool = False) -> None:
        self._reader = reader
        self._partials = partials
        self._open: dict[int, _Open] = {}
        self._memory: dict[str, Any] = {}
        self._ready: list[Transcript] = []

    def feed(self, utterance: int, samples: Floats) -> None:
        state = self._state(utterance)
        state.rest += np.clip(np.round(samples * 32768), -32768, 32767).astype("<i2").tobytes()
        while len(state.rest) >= 2 * BLOCK:
            state.decoding.accept(bytes(state.rest[: 2 * BLOCK]))
            del state.rest[: 2 * BLOCK]
            state.blocks += 1
            if self._partials and state.blocks % _BLOCKS_PER_PARTIAL == 0:
                self._ready.append(
                    Transcript(id=utterance, text=state.decoding.partial(), final=False)
                )

    def finish(self, utterance: int) -> None:
        state = self._state(utterance)
        del self._open[utterance]
        if state.rest:
            state.decoding.accept(bytes(state.rest))
        self._ready.append(self._reader.conclude(utterance, state.decoding))

    def collect(self, awaited: int | None = None) -> list[Transcript]:
        ready, self._ready = self._ready, []
        return ready

    def _state(self, utterance: int) -> _Open:
        if utterance not in self._open:
            self._open[utterance] = _Open(self._reader.recognizer.begin(self._memory))
        return self._open[utterance]
