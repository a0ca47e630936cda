"""Eight seconds of speech and other sounds through some channel, with where the speech is."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soxr

from recipe import augment, corpora
from recipe.augment import Augmenter, Random
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.support.timebase import RATE, Floats
from streamer.voice.vad.detector import STEP

STEPS = 250
_LENGTH = STEPS * STEP


def _unit(samples: Floats) -> Floats:
    """With its loudest 0.1 s at an RMS of 1."""
    power = np.square(np.pad(samples, (0, -len(samples) % 1600))).reshape(-1, 1600).mean(axis=1)
    return samples / np.float32(np.sqrt(power.max()) + 1e-9)


def _melody(rng: Random) -> Floats:
    """Made-up music: a few parts, each of steady notes with a timbre of its own."""
    tune = np.zeros(_LENGTH, np.float32)
    for _ in range(rng.integers(1, 4)):
        timbre = rng.random(8) / np.arange(1, 9) ** rng.uniform(0, 2)
        cycle = np.sin(np.outer(np.arange(512) * np.pi / 256, np.arange(1, 9))) @ timbre
        root, beat, decay = rng.uniform(60, 400), rng.uniform(0.1, 0.6), rng.uniform(0, 12)
        start, vibrato = 0, rng.uniform(0, 0.015)
        while start < _LENGTH:
            time = np.arange(min(int(beat * rng.integers(1, 4) * RATE), _LENGTH - start)) / RATE
            hertz = root * 2 ** (rng.integers(15) / 12) * (1 + vibrato * np.sin(35 * time))
            note = cycle[(np.cumsum(hertz) * 512 / RATE).astype(int) % 512]
            tune[start : start + len(time)] += note * np.exp(-decay * time) * (time * 80).clip(0, 1)
            start += len(time)
    return tune


class VadScenes:
    """`teach` gives 1 for each step of a clean clip that is speech, and 0 for the others."""

    def __init__(self, data: Path, teach: Callable[[Floats], Floats]) -> None:
        def read(paths: list[Path]) -> list[Floats]:
            return [_unit(read_clip(path)) for path in paths]

        self._teach = teach
        self._speech = [
            read(corpora.readers(data)),
            read(find_audio([data / "learners"])),
            read([item.path for item in corpora.crema_d(data)[::5]]),
            read([item.path for item in corpora.emodb(data)]),
        ]
        self._sounds = [read(corpora.non_speech(data)), read(corpora.emogator(data)[::2])]
        self._augmenter = Augmenter(Augmenter.for_training(data).rooms, self._sounds[0])

    def __call__(self, number: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(number)
        scene, truth = np.zeros(_LENGTH, np.float32), np.zeros(STEPS, np.float32)
        talkative, at = rng.choice([0, 0.6, 0.9, 1]), int(rng.integers(30))
        while at < STEPS - 8:
            speaks = rng.random() < talkative
            clip = (self._utterance if speaks else self._sound)(rng)[: (STEPS - at) * STEP]
            steps = len(clip) // STEP
            if speaks:
                truth[at : at + steps] = np.maximum(truth[at : at + steps], self._teach(clip * 0.1))
            scene[at * STEP :][: len(clip)] += clip * 10 ** rng.uniform(-1.1, 0)
            at += max(8, steps + int(rng.integers(-12, 50)))
        return self._channel(scene, rng), truth

    def _utterance(self, rng: Random) -> Floats:
        corpus = self._speech[rng.choice(4, p=(0.4, 0.2, 0.25, 0.15))]
        clip = augment.other_voice(corpus[rng.integers(len(corpus))], rng)
        length = int(rng.choice([0.6, 1.5, 4, 8]) * RATE)
        scrap = clip[rng.integers(max(1, len(clip) - length)) :][:length].copy()
        scrap[:320] *= np.linspace(0, 1, 320)
        scrap[-320:] *= np.linspace(1, 0, 320)
        return scrap

    def _sound(self, rng: Random) -> Floats:
        if rng.random() < 0.1:
            return _unit(_melody(rng))
        is_human = rng.random() < 0.35
        clip = self._sounds[is_human][rng.integers(len(self._sounds[is_human]))]
        speed = rng.uniform(0.85, 1.2) if is_human else np.exp(rng.uniform(-0.6, 0.6))
        return np.asarray(soxr.resample(clip, RATE * speed, RATE, "LQ"), np.float32)

    def _channel(self, scene: Floats, rng: Random) -> Floats:
        if rng.random() < 0.5:
            scene = augment.in_room(scene, augment.synthetic_room(rng))
        if rng.random() < 0.75:
            noise = _melody(rng) if rng.random() < 0.08 else self._augmenter.noise(_LENGTH, rng)
            scene = augment.with_noise(scene, noise, rng.uniform(5, 40), rng)
        if rng.random() < 0.7:
            scene = augment.coloured(scene, rng, 4)
        if rng.random() < 0.1:
            scene = (augment.denoised if rng.random() < 0.5 else augment.compressed)(scene, rng)
        if rng.random() < 0.25:
            scene = augment.telephone(scene)
        scene = _unit(scene) * np.float32(10 ** rng.uniform(-2.4, -0.6))
        codec = rng.choice(["", "ULAW", "GSM610"], p=(0.45, 0.2, 0.35))
        return augment.through_codec(scene, codec) if codec else scene
