"""Pitch against a laryngograph, and segmentation against marked turns."""

import numpy as np
import soundfile
import soxr
from scipy import signal

from recipe import augment, corpora
from streamer.analysis.engine import default_engine
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.support.onnx import Network
from streamer.voice.frames.framing import Framer
from streamer.voice.frames.pitch import PitchTracker
from streamer.voice.vad.detector import SpeechDetector
from streamer.voice.vad.segmenter import VadSegmenter
from tests.rigs import ROOT


def our_pitch(samples, times):
    tracker = PitchTracker()
    pieces = [tracker.push(piece) for piece in np.array_split(samples, len(samples) // 1600)]
    pitch = np.concatenate([*pieces, tracker.finish()])
    return pitch[np.minimum(np.round(times * 100).astype(int), len(pitch) - 1)]


def _hum(count, rng):
    return sum(np.sin(2 * np.pi * 50 * h * np.arange(count) / 20000 + h) / h for h in range(1, 6))


NOISES = {
    "clean": (lambda count, rng: rng.standard_normal(count), np.inf),
    "white noise, 0 dB": (lambda count, rng: rng.standard_normal(count), 0),
    "rumble, 6 dB": (
        lambda count, rng: signal.lfilter([1], [1, -0.99], rng.standard_normal(count)),
        6,
    ),
    "mains hum, 6 dB": (_hum, 6),
}


def frame_error(files, tracker, condition):
    """The share of frames with the wrong voicing, or a pitch over 20% off."""
    make_noise, snr = NOISES[condition]
    rng, wrong = np.random.default_rng(0), []
    for path in files:
        samples, rate = soundfile.read(path)
        noise = make_noise(len(samples), rng)
        samples += noise * samples.std() / noise.std() * 10 ** (-snr / 20)
        truth = np.loadtxt(path.with_suffix(".f0ref"))
        found = tracker(
            soxr.resample(samples, rate, 16000).astype(np.float32), np.arange(len(truth)) * 0.015
        )
        wrong.append(np.abs(found - truth) > 0.2 * truth)
    return float(np.concatenate(wrong).mean())


def silero_spans(samples, before=0.03, after=0.03):
    """Silero VAD 6.3 with the default settings of its own package."""
    state = np.zeros((1, 1, 128), np.float32)
    windows = Framer(576, 512, 64).push(samples).copy()
    odds = (
        Network(ROOT / "tests/fixtures/silero.onnx").run(input=windows, h=state, c=state)[0].ravel()
    )
    spans, start, quiet = [], None, None
    for step, value in enumerate([*odds, *[0] * 5]):
        time = step * 0.032
        if value >= 0.5:
            start, quiet = time if start is None else start, None
        elif start is not None and value < 0.35:
            quiet = quiet or time
            if time - quiet >= 0.1:
                spans += [(start - before, quiet + after)] * (quiet - start > 0.25)
                start = quiet = None
    return spans


def our_spans(samples):
    segmenter = VadSegmenter(SpeechDetector(default_engine().vad), 0.3, 15)
    found = [each for step in segmenter.push(samples) for each in step.boundaries]
    return (np.reshape(found + segmenter.close(len(samples)), (-1, 2)) / 16000).tolist()


CHANNELS = {
    "wideband": lambda samples: samples,
    "mu-law": lambda samples: augment.through_codec(samples, "ULAW"),
    "telephone band": lambda samples: augment.through_codec(augment.telephone(samples), "ULAW"),
    "GSM": lambda samples: augment.through_codec(samples, "GSM610"),
}


def frame_f1(folder, find_spans, channel="wideband"):
    turns = [line.split() for line in (folder / "speech.rttm").read_text().splitlines()]
    hits = total = 0
    for path in find_audio([folder]):
        samples = CHANNELS[channel](read_clip(path))
        times = np.arange(0.005, len(samples) / 16000, 0.01)
        marked = [(float(t[3]), float(t[3]) + float(t[4])) for t in turns if t[1] == path.stem]
        truth, found = (
            np.any([times < 0, *((start <= times) & (times < end) for start, end in spans)], axis=0)
            for spans in (marked, find_spans(samples))
        )
        hits, total = hits + (truth & found).sum(), total + truth.sum() + found.sum()
    return 2 * hits / total


def speech_kept(recordings, find_spans, channel):
    """A row for each recording: its seconds of speech through the channel, and as it is."""
    return np.array(
        [
            [
                sum(end - start for start, end in find_spans(each))
                for each in (CHANNELS[channel](x), x)
            ]
            for x in recordings
        ]
    )


def false_alarms(data, find_spans):
    """The held-out clips without speech that gave an utterance, and the number of clips."""
    files = corpora.non_speech(data, held_out=True)
    return [path.stem for path in files if find_spans(read_clip(path))], len(files)
