"""Making studio clips sound like other voices, rooms and microphones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from scipy import fft, signal

from streamer.audio.clips import read_clip
from streamer.audio.files import find_audio
from streamer.timebase import RATE, Floats

TRAINING_ROOMS = ("Basement", "SpokaneWomansClub")
_TELEPHONE = signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")


def telephone(samples: Floats) -> Floats:
    """The 300-3400 Hz band, sampled at 8 kHz."""
    narrow = soxr.resample(signal.sosfilt(_TELEPHONE, samples), RATE, RATE // 2)
    return np.asarray(soxr.resample(narrow, RATE // 2, RATE), np.float32)


def in_room(samples: Floats, response: Floats) -> Floats:
    direct = int(np.abs(response).argmax())
    wet = signal.fftconvolve(samples, response[max(0, direct - 16) :][:RATE])[: len(samples)]
    return np.asarray(wet * (samples.std() / (wet.std() + 1e-12)), np.float32)


def with_noise(samples: Floats, noise: Floats, snr_db: float, rng: np.random.Generator) -> Floats:
    piece = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
    gain = samples.std() / max(piece.std(), noise.std(), 1e-9) * 10 ** (-snr_db / 20)
    return np.asarray(samples + gain * piece, np.float32)


def coloured(samples: Floats, rng: np.random.Generator, depth_db: float) -> Floats:
    """A random smooth frequency response, sometimes with the top cut off."""
    size = fft.next_fast_len(len(samples) + 400, real=True)
    hertz = np.fft.rfftfreq(size, 1 / RATE)
    knots = np.geomspace(60, RATE / 2, 8)
    gains = rng.normal(0, depth_db, 8) + np.linspace(-1, 1, 8) * rng.normal(0, depth_db)
    curve = 10 ** (np.interp(hertz, knots, gains) / 20)
    if rng.random() < 0.3:
        curve /= 1 + (hertz / rng.uniform(3600, 7800)) ** 60
    return np.asarray(fft.irfft(fft.rfft(samples, size) * curve, size)[: len(samples)], np.float32)


def synthetic_room(rng: np.random.Generator, harsh: bool) -> Floats:
    """A direct path and a tail of decaying noise whose highs die first."""
    decay_time = rng.uniform(0.15, 2.2 if harsh else 1.0)
    time = np.arange(int(decay_time * RATE)) / RATE
    white = rng.standard_normal(len(time))
    dark = signal.lfilter([0.4], [1, -0.8], rng.standard_normal(len(time)))
    tail = (white * 10 ** (-(0.7 if harsh else 2) * time / decay_time) + dark) * 10 ** (
        -3 * time / decay_time
    )
    tail[: rng.integers(20, 200)] = 0
    tail *= 10 ** (-(rng.uniform(-8, 10) - 5 * harsh) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return np.asarray(tail, np.float32)


def other_voice(samples: Floats, rng: np.random.Generator) -> Floats:
    """Mostly with pitch, formants and tempo changed together, up to a child's."""
    if rng.random() < 0.3:
        return samples
    return np.asarray(soxr.resample(samples, RATE * rng.uniform(0.9, 1.18), RATE, "LQ"), np.float32)


@dataclass
class Augmenter:
    """With `harsh`, rooms are more frequent, larger and further from the microphone."""

    rooms: list[Floats]
    noises: list[Floats]
    harsh: bool = False

    def __call__(self, samples: Floats, rng: np.random.Generator) -> Floats:
        """Another room and microphone. The timing stays as it is."""
        if rng.random() < (0.65 if self.harsh else 0.4):
            real = self.rooms[rng.integers(len(self.rooms))]
            samples = in_room(
                samples, real if rng.random() < 0.25 else synthetic_room(rng, self.harsh)
            )
        if rng.random() < 0.45:
            if rng.random() < 0.6:
                noise = self.noises[rng.integers(len(self.noises))]
            else:
                white = rng.standard_normal(len(samples))
                noise = coloured(signal.lfilter([1], [1, -rng.uniform(0.3, 0.99)], white), rng, 6)
            samples = with_noise(samples, noise, rng.uniform(5, 30), rng)
        if rng.random() < 0.7:
            samples = coloured(samples, rng, 4)
        return telephone(samples) if rng.random() < 0.12 else samples


def training_augmenter(data: Path, harsh: bool = False) -> Augmenter:
    """Two of the four rooms, and ESC-10's first fold. The rest is kept for the benchmarks."""
    rooms = [path for path in find_audio([data / "rooms"]) if path.stem in TRAINING_ROOMS]
    noises = [
        path
        for path in find_audio([data / "non-speech/esc10"])
        if "_1-" in path.stem and not path.stem.startswith(("baby", "person"))
    ]
    return Augmenter(
        [read_clip(path) for path in rooms], [read_clip(path) for path in noises], harsh
    )
