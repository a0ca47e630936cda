"""Examples for the pitch network: voices whose pitch is known, in noise, hum and rooms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from recipe import augment, corpora
from recipe.augment import Augmenter, Random
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.support.timebase import HOP, RATE, Floats
from streamer.voice.frames.candidates import CEILING_HZ, DELAY, FLOOR_HZ, WINDOW, spectra_of
from streamer.voice.frames.explained import ExplainedShare
from streamer.voice.frames.framing import Framer
from streamer.voice.frames.likelihood import Levels
from streamer.voice.frames.pitch import PitchTracker

FRAMES = 250
_LENGTH = FRAMES * HOP
_TIME = np.arange(_LENGTH) / RATE


def _taught(path: Path) -> tuple[Floats, Floats]:
    """A clean clip and its pitch, which is NaN where two searches disagree."""
    samples = read_clip(path)
    wide = PitchTracker(likelihood=ExplainedShare).whole(samples)
    low, high = np.percentile(wide[wide > 0], (35, 65)) if wide.any() else (100, 100)
    floor, ceiling = max(FLOOR_HZ, 0.62 * low), min(CEILING_HZ, 2.2 * high)
    pitch = PitchTracker(floor, ceiling, ExplainedShare).whole(samples)
    is_halved = np.abs(pitch / 2 - wide) < 0.05 * wide
    return samples, np.where((np.abs(pitch - wide) <= 0.05 * pitch) | is_halved, pitch, np.nan)


def _sung(rng: Random) -> tuple[Floats, Floats]:
    """Held notes and glides over the whole range, which speech does not cover."""
    base = 53 * (1050 / 53) ** rng.random()
    knots = rng.normal(0, rng.choice([0, 0.01, 0.1, 0.25]), rng.integers(2, 12))
    pitch = base * 2 ** np.interp(_TIME, np.linspace(0, _TIME[-1], len(knots)), knots)
    pitch = pitch.clip(53, CEILING_HZ)
    phase = (2 * np.pi * np.cumsum(pitch) / RATE).astype(np.float32)
    count, slope = 1 if rng.random() < 0.1 else int(2400 / pitch.min()), rng.uniform(0, 1.5)
    scatter = rng.choice([0, np.pi])
    samples = sum(
        np.sin(h * phase + scatter * rng.uniform(-1, 1)) / h**slope for h in range(1, count + 1)
    )
    sounding = np.repeat(rng.random(10) < rng.choice([0.6, 1]), _LENGTH // 10)
    return samples * ndimage.uniform_filter1d(1.0 * sounding, HOP), (pitch * sounding)[::HOP]


def _hum(rng: Random) -> Floats:
    mains = rng.choice([50, 60]) * rng.uniform(0.996, 1.004)
    phase = (2 * np.pi * mains * _TIME).astype(np.float32)
    slope, evenness, spread = rng.uniform(0.3, 1.6), rng.choice([0.1, 1, 1, 3]), rng.uniform(0, 0.7)
    return sum(
        np.sin(h * phase + rng.uniform(0, 7))
        * float(rng.lognormal(0, spread) * evenness ** (1 - h % 2) / h**slope)
        for h in range(1, rng.choice([2, 4, 6, 9, 14, 25]))
    )


@dataclass
class PitchScenes:
    clips: list[tuple[Floats, Floats]]
    augmenter: Augmenter

    @classmethod
    def of(cls, data: Path) -> "PitchScenes":
        """CREMA-D's room rings too much for the teacher."""
        read = [*corpora.readers(data), *find_audio([data / "learners"])[::2]]
        clips = list(map(_taught, read + [item.path for item in corpora.emodb(data)]))
        readers = clips[: len(corpora.readers(data))]  # their passages are long
        return cls(clips + 4 * readers, Augmenter.for_training(data))

    def _spoken(self, rng: Random) -> tuple[Floats, Floats]:
        samples, pitch = self.clips[rng.integers(len(self.clips))]
        factor = rng.uniform(0.8, 1.25) if rng.random() < 0.85 else rng.uniform(0.65, 2)
        start = rng.integers(max(1, len(pitch) - FRAMES // 2))
        samples = augment.faster(samples[start * HOP :][: int(_LENGTH * factor)], factor)
        places = start + np.round(np.arange(len(samples) // HOP) * factor).astype(int)
        pitch = pitch[np.minimum(places, len(pitch) - 1)] * factor
        pitch[(pitch > 0) & ((pitch < FLOOR_HZ) | (pitch > CEILING_HZ))] = np.nan
        lead = rng.choice([0, 10, rng.integers(FRAMES * 2 // 3)])
        fading = np.minimum(1, np.arange(len(samples)) / HOP, dtype=np.float32)
        return (
            np.pad(samples * fading, (lead * HOP, _LENGTH))[:_LENGTH],
            np.pad(pitch, (lead, FRAMES))[:FRAMES],
        )

    def scene(self, number: int) -> tuple[Floats, Floats]:
        """The network's input, and the pitch that it should give: `DELAY` frames late."""
        rng = np.random.default_rng(number)
        is_sung = rng.random() < 0.1
        samples, pitch = (_sung if is_sung else self._spoken)(rng)
        samples = np.asarray(samples + 1e-9 * rng.standard_normal(_LENGTH), np.float32)
        if rng.random() < 0.3 and not is_sung:
            real = self.augmenter.rooms[rng.integers(len(self.augmenter.rooms))]
            room = real if rng.random() < 0.15 else augment.synthetic_room(rng)
            samples = augment.in_room(samples, room)
        if rng.random() < 0.5:
            samples = augment.coloured(samples, rng, 4)
        if rng.random() < 0.1:
            samples = augment.telephone(samples)
        noises = (
            (0.35, lambda: rng.standard_normal(_LENGTH), -6),
            (0.3, lambda: self.augmenter.noise(_LENGTH, rng), -2),
            (0.2, lambda: signal.lfilter([1], [1, -0.99], rng.standard_normal(_LENGTH)), -4),
            (0.22, lambda: _hum(rng), 0),
        )
        for chance, noise, worst_db in noises:
            if rng.random() < chance:
                ratio = worst_db + 10 * is_sung + 45 * rng.random() ** 2
                samples = augment.with_noise(samples, noise(), ratio, rng)
        windows = Framer(WINDOW, HOP, WINDOW // 2).push(np.pad(samples, (0, WINDOW)), FRAMES)
        levels = Levels().push(*spectra_of(windows))
        return levels.astype(np.float16), np.pad(pitch, (DELAY, 0))[:FRAMES].astype(np.float32)
