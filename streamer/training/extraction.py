"""Feature vectors of many clips: in parallel, and cached."""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamer import __version__
from streamer.audio.clips import joined, read_clip, signal_blocks
from streamer.audio.files import AudioFile
from streamer.errors import AffectError
from streamer.scoring.model import ENCODER_FILE
from streamer.support.jobs import spread
from streamer.support.locations import VOICE_MODEL, private_cache
from streamer.support.outputs import replacing
from streamer.support.progress import track
from streamer.support.timebase import RATE, Floats
from streamer.training.manifest import Clip
from streamer.voice.features.encoder import Encoder
from streamer.voice.features.sets import Features
from streamer.voice.features.speech import Speech
from streamer.words.choice import WordChoice
from streamer.words.spelling import spoken_words

if TYPE_CHECKING:
    from streamer.words.reader import WordReader

MAX_CLIP_SECONDS = 7200
_TRIMMED_BLOCKS = 62  # clips up to ten minutes lose their outer silence; longer ones are streamed


@dataclass
class Extractor:
    """Measures clips with the code of the live path. Models load where they are first needed."""

    features: Features
    encoder_path: Path = VOICE_MODEL / ENCODER_FILE
    words: WordChoice = field(default_factory=WordChoice)
    channel: int | None = None

    @cached_property
    def _encoder(self) -> Encoder | None:
        return Encoder(self.encoder_path) if "encoder" in self.features else None

    @cached_property
    def _reader(self) -> "WordReader":
        from streamer.words.reader import WordReader

        return WordReader(self.words)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def needs_audio(self, clip: Clip) -> bool:
        return self.features.name != "text" or clip.text is None

    def of_samples(self, samples: Floats) -> Floats:
        return self.features.extract(Speech.of_clip(samples, self._encoder))

    def of_voice(self, path: Path, start: float, end: float) -> Floats:
        blocks = signal_blocks(path, self.channel, start, end)
        head = list(itertools.islice(blocks, _TRIMMED_BLOCKS))
        if len(head) < _TRIMMED_BLOCKS:
            return self.of_samples(joined(head, path, start))
        self.check(Clip(path, start, end))
        speech = Speech(
            self._encoder, keep_samples="moments" in self.features or "fda" in self.features
        )
        for block in itertools.chain(head, blocks):
            speech.extend(block)
            if speech.length > MAX_CLIP_SECONDS * RATE:
                raise _too_long(path)
        speech.finish()
        return self.features.extract(speech)

    def transcribe(self, path: Path, start: float, end: float) -> str:
        from streamer.words.reader import DirectTranscriber

        transcriber = DirectTranscriber(self._reader)
        transcriber.feed(0, read_clip(path, self.channel, start, end))
        transcriber.finish(0)
        return transcriber.collect()[0].text

    def check(self, clip: Clip) -> None:
        """A quick look, without decoding."""
        if not self.needs_audio(clip):
            return
        if clip.path is None:
            raise AffectError("The path is missing, and these features need audio.")
        with AudioFile(clip.path) as file:
            if file.duration and clip.start >= file.duration:
                raise AffectError(
                    f"{clip.path} ends at {file.duration:.2f} s, before the clip starts."
                )
            if min(file.duration or 0, clip.end) - clip.start > MAX_CLIP_SECONDS:
                raise _too_long(clip.path)

    def __call__(self, clip: Clip, cached: bool = False) -> Floats:
        raw = np.full(self.features.raw_width, np.nan, np.float32)
        path, span = clip.path, (clip.start, clip.end)

        def recall(kind: object, compute: Callable[[], bytes]) -> bytes:
            return (
                _cached((kind, self.channel, span, _stamp(path)), compute)
                if cached and path
                else compute()
            )

        if path and self.features.name != "text":
            kind = self.features.name, "encoder" in self.features and _stamp(self.encoder_path)
            raw = np.frombuffer(
                recall(kind, lambda: self.of_voice(path, *span).tobytes()), np.float32
            )
        if "text" not in self.features or not self.words.lexicon:
            return raw
        text = clip.text or ""
        if clip.text is None and path and self.words.recognizer:
            listener = self.words.recognizer, self.words.vosk_model
            text = recall(listener, lambda: self.transcribe(path, *span).encode()).decode()
        statistics = self.words.lexicon.statistics(spoken_words(text))
        return self.features.with_text(raw, statistics) if statistics else raw


def _stamp(file: Path) -> tuple[Path, int, int]:
    return file.resolve(), file.stat().st_size, file.stat().st_mtime_ns


def _cached(key: object, compute: Callable[[], bytes]) -> bytes:
    entry = (
        private_cache("features") / hashlib.sha256(repr((__version__, key)).encode()).hexdigest()
    )
    if not entry.exists():
        with replacing(entry) as staged:
            staged.write_bytes(compute())
    return entry.read_bytes()


def _too_long(path: Path) -> AffectError:
    return AffectError(
        f"{path}: A clip may last {MAX_CLIP_SECONDS} s at most. Cut it shorter.", "too_long"
    )


def _attempt(extractor: Extractor, task: tuple[Clip, bool]) -> Floats | str:
    try:
        return extractor(*task)
    except AffectError as error:
        return str(error)


def extract_each(
    extractor: Extractor, clips: list[Clip], jobs: int | None = None, *, cached: bool = False
) -> Iterator[Floats | str]:
    """Each clip's raw vector, or what is wrong with the clip."""
    tasks = [(clip, cached) for clip in clips]
    return track(spread(partial(_attempt, extractor), tasks, jobs), len(clips), "Features")


def extract_corpus(extractor: Extractor, clips: list[Clip], jobs: int | None = None) -> Floats:
    """A row per clip. All missing and unreadable files are listed before the work starts."""
    faults = []
    for clip in track(clips, len(clips), "Checking"):
        try:
            extractor.check(clip)
        except AffectError as error:
            faults.append(f"{clip.place}: {error}")
    if not faults:
        rows = list(extract_each(extractor, clips, jobs, cached=True))
        faults = [
            f"{clip.place}: {row}"
            for clip, row in zip(clips, rows, strict=True)
            if isinstance(row, str)
        ]
    if faults:
        raise AffectError(
            "\n".join([f"{len(faults)} of {len(clips)} clips cannot be read:", *faults]),
            "bad_input",
        )
    return np.array(rows)
