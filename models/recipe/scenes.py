"""Training examples for the encoder: a stretch of speech, clean and under several conditions."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recipe import corpora
from recipe.augment import Augmenter, Random, other_voice, speech_span
from streamer.audio.clips import read_clip
from streamer.support.timebase import HOP, RATE, Floats
from streamer.voice.features.encoder import BLOCK, mel_frames, network_inputs

SCENES, BLOCKS = 24, 2
_MARGIN = int(0.3 * RATE)  # the most silence that a view has on either side
_FADE = np.linspace(0, 1, HOP, dtype=np.float32)


class Batch(NamedTuple):
    """Frames have their pooling weight as an 81st column, which is zero in the padding."""

    items: Tensor  # (scenes,) rows of CREMA-D, or -1 where its labels do not apply
    clean: Tensor  # (scenes, frames, 81)
    views: Tensor  # (scenes, views, blocks, frames, 81)
    leads: Tensor  # (scenes, views) frames by which a view starts before the clean speech


def _framed(samples: Floats, size: int, count: int) -> Floats:
    """The network's input for `count` blocks of `size` samples, as the live path makes it."""
    blocks, loudest = np.zeros((count, size // HOP, 81), np.float32), 0.0
    for block, start in zip(blocks, range(0, len(samples), size), strict=False):
        mel = mel_frames(samples[start : start + size])
        loudest = max(loudest, float(mel.sum(axis=1).max()))
        block[: len(mel)] = np.column_stack(network_inputs(mel, loudest))
    blocks[..., -1] = np.where(blocks[..., -1], blocks[..., -1] / blocks[..., -1].max() + 1e-4, 0)
    return blocks.astype(np.float16)


def _with_margins(clip: Floats) -> Floats:
    span = speech_span(clip)
    return np.pad(clip, _MARGIN)[span.start : span.stop + 2 * _MARGIN]


def _piece(samples: Floats, seconds: float, rng: Random) -> Floats:
    """Most likely from where the sound is."""
    length, mass = min(len(samples), int(seconds * RATE)), np.cumsum(np.abs(samples[::HOP]))
    middle = HOP * int(np.searchsorted(mass, mass[-1] * rng.uniform(0.1, 0.9)))
    start = int(np.clip(middle - length // 2, 0, len(samples) - length))
    piece = samples[start : start + length].copy()
    piece[:HOP] *= _FADE
    piece[-HOP:] *= _FADE[::-1]
    return piece


class Scenes:
    """Batches by number. The same number gives the same batch."""

    def __init__(self, data: Path) -> None:
        self.items = corpora.crema_d(data)
        self._clips = [_with_margins(read_clip(item.path)) for item in self.items]
        self._readings = [read_clip(item.path) for item in corpora.read_speech(data)]
        self._augmenter = Augmenter.for_training(data)
        self._alike = defaultdict(list)
        for item, clip in zip(self.items, self._clips, strict=True):
            self._alike[item.speaker, item.emotion].append(clip[_MARGIN:-_MARGIN])

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng(number)
        scenes = [self._scene(rng) for _ in range(SCENES)]
        return Batch(*(torch.from_numpy(np.array(part)) for part in zip(*scenes, strict=True)))

    def _made_up(self, row: int, rng: Random) -> tuple[int, Floats]:
        """CREMA-D has twelve sentences. Splicing them makes sounds that it never says."""
        kind = rng.random()
        if kind < 0.2:
            return row, _piece(self._clips[row][_MARGIN:-_MARGIN], rng.uniform(0.5, 1.5), rng)
        if kind < 0.45:
            reading = self._readings[rng.integers(len(self._readings))]
            return -1, _piece(reading, rng.uniform(0.6, 2.5), rng)
        alike = self._alike[self.items[row].speaker, self.items[row].emotion]
        pieces = [
            _piece(alike[rng.integers(len(alike))], rng.uniform(0.15, 0.6), rng)
            for _ in range(rng.integers(3, 8))
        ]
        if kind < 0.8:
            return row, np.concatenate(pieces)
        return -1, np.concatenate([piece[:: rng.choice((1, -1))] for piece in pieces])

    def _scene(self, rng: Random) -> tuple[int, Floats, list[Floats], list[float]]:
        row = int(rng.integers(len(self.items)))
        if rng.random() < 0.6:
            padded = self._clips[row]
        else:
            row, speech = self._made_up(row, rng)
            padded = np.pad(speech, _MARGIN)
        padded = other_voice(padded, rng)[: BLOCKS * BLOCK]
        speech, views, leads = padded[_MARGIN:-_MARGIN], [], []
        for change in (self._augmenter.mildly, self._augmenter.harshly):
            lead, trail = (_MARGIN * (1.15 * rng.random(2) ** 2 - 0.15)).astype(int)
            heard = change(padded, rng)[_MARGIN - lead : _MARGIN + len(speech) + trail]
            views.append(_framed(heard, BLOCK, BLOCKS))
            leads.append(lead / HOP)
        return row, _framed(speech, BLOCKS * BLOCK, 1)[0], views, leads
