"""models/word_times: how to read a word's place off Moonshine's attention.

The targets are model-labelled: PocketSphinx's forced alignment of the words that Moonshine heard.
"""

from pathlib import Path

import numpy as np
import pocketsphinx
import safetensors.numpy
from scipy import optimize, special

from recipe import corpora
from streamer import Analyzer, Settings
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.audio.pcm import as_pcm
from streamer.support.downloads import MOONSHINE, obtain
from streamer.support.progress import track
from streamer.support.timebase import FRAME_RATE, RATE, Floats
from streamer.words.moonshine import FRAME, LEAD, Moonshine
from streamer.words.second_pass import spelt, words_of
from streamer.words.word_times import cues

_RIDGE = 1e-3


class ForcedAligner:
    def __init__(self) -> None:
        beams = {"beam": 1e-100, "pbeam": 1e-100, "wbeam": 1e-80}
        self._decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL", **beams)

    def __call__(self, samples: Floats, words: list[str]) -> np.ndarray | None:
        """A row of start and end for each word, or None if they cannot be placed."""
        decoder = self._decoder
        if not words or not all(map(decoder.lookup_word, words)):
            return None
        decoder.set_align_text(" ".join(words))
        decoder.start_utt()
        decoder.process_raw(as_pcm(samples / np.abs(samples).max() / 2), full_utt=True)
        decoder.end_utt()
        spans = [
            (s.start_frame, s.end_frame + 1) for s in decoder.seg() or () if s.word[0] not in "<[("
        ]
        return np.array(spans) / FRAME_RATE if len(spans) == len(words) else None


def _examples(data: Path) -> list[tuple[Floats, Floats, np.ndarray]]:
    """The cues of each utterance, and each frame's word; one past the last word is a pause."""
    moonshine, align, examples = Moonshine(*map(obtain, MOONSHINE)), ForcedAligner(), []
    paths = [
        *corpora.readers(data)[::4],
        *(item.path for item in corpora.crema_d(data)[::61]),
        *find_audio([data / "learners"])[::6],
    ]
    for clip in track(map(read_clip, paths), len(paths), "Aligning"):
        analyzer = Analyzer(settings=Settings(estimates=False))
        for event in [e for e in analyzer.feed(clip) + analyzer.end() if e.type == "utterance"][:2]:
            samples = clip[round(event.start * RATE) : round(event.end * RATE)]
            decoded = moonshine.decode(samples)
            words = words_of(decoded.tokens)
            if (spans := align(samples, [spelt(decoded.tokens, w) for w in words])) is not None:
                times = ((np.arange(decoded.attention.shape[-1]) + 0.5) * FRAME - LEAD) / RATE
                inside = (spans[:, :1] <= times) & (times < spans[:, 1:])
                truth = np.where(inside.any(axis=0), inside.argmax(axis=0), len(words))
                examples.append((*cues(samples, decoded.attention, words), truth))
    return examples


def build(data: Path, target: Path) -> None:
    """Logistic regression: for each frame, which word, or a pause."""
    examples = _examples(data)
    split, frames = examples[0][0].shape[1], sum(len(truth) for *_, truth in examples)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = _RIDGE * frames * weights @ weights, 2 * _RIDGE * frames * weights
        for spoken, quiet, truth in examples:
            logs = special.log_softmax(
                np.vstack((weights[:split] @ spoken, weights[split:] @ quiet)), 0
            )
            total -= logs[truth, np.arange(len(truth))].sum()
            errors = np.exp(logs) - (np.arange(len(logs))[:, None] == truth)
            slope += np.append(np.einsum("wt,wct->c", errors[:-1], spoken), quiet @ errors[-1])
        return total / frames, slope / frames

    start = np.zeros(split + len(examples[0][1]))
    fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x.astype(np.float32)
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(safetensors.numpy.save({"word": fitted[:split], "pause": fitted[split:]}))
