"""Training examples for the encoder: a stretch of speech, clean and under several conditions."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recipe import corpora
from recipe.augment import Augmenter, Random, faster, narrowband, other_voice, speech_span
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.support.timebase import HOP, RATE, Floats
from streamer.voice.features.encoder import BLOCK, mel_frames, network_inputs

SCENES, BLOCKS = 24, 2
_MARGIN = int(0.3 * RATE)  # the most silence that a view has on either side
_FADE = np.linspace(0, 1, HOP, dtype=np.float32)


_ACTORS, _SOUNDS, _READERS, _LEARNERS = range(4)


class Mix(NamedTuple):
    """Shares of the scenes. Those of no corpus named here are of CREMA-D."""

    sounds: float = 0.2
    readers: float = 0.12
    learners: float = 0.06
    narrowed: float = 0.15
    shifted: float = 0.0  # of the other scenes: the second view has another voice


class Batch(NamedTuple):
    """Frames have their pooling weight as an 81st column, which is zero in the padding."""

    items: Tensor  # (scenes,) rows of `Scenes.items`, or -1 where no label applies
    clean: Tensor  # (scenes, frames, 81)
    views: Tensor  # (scenes, views, blocks, frames, 81)
    leads: Tensor  # (scenes, views) frames by which a view starts before the clean speech
    tempos: Tensor  # (scenes, views) frames of the clean speech in one frame of the view
    narrowed: Tensor  # (scenes,) whether the second view is just the first at 8 kHz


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
    return np.pad(clip, _MARGIN)[span.start : span.stop + 2 * _MARGIN].copy()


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
        groups = corpora.crema_d(data), corpora.vocal_sounds(data), corpora.ordinary_voices(data)
        self.items = [item for group in groups for item in group]
        self.corpus_of = np.repeat(range(len(groups)), [len(group) for group in groups])
        self._clips = [_with_margins(read_clip(item.path)) for item in self.items]
        self._unlabelled = [read_clip(path) for path in find_audio([data / "learners"])]
        self._augmenter = Augmenter.for_training(data)
        self._alike = defaultdict(list)
        for item, clip in zip(groups[0], self._clips, strict=False):
            self._alike[item.speaker, item.emotion].append(clip[_MARGIN:-_MARGIN])

    def batch(self, number: int, mix: Mix) -> Batch:
        rng = np.random.default_rng(number)
        scenes = [self._scene(mix, rng) for _ in range(SCENES)]
        return Batch(*(torch.from_numpy(np.array(part)) for part in zip(*scenes, strict=True)))

    def _made_up(self, row: int, rng: Random) -> Floats:
        """CREMA-D has twelve sentences. Splicing them makes sounds that it never says."""
        if rng.random() < 0.35:
            return _piece(self._clips[row][_MARGIN:-_MARGIN], rng.uniform(0.5, 1.5), rng)
        alike = self._alike[self.items[row].speaker, self.items[row].emotion]
        return np.concatenate(
            [
                _piece(alike[rng.integers(len(alike))], rng.uniform(0.15, 0.6), rng)
                for _ in range(rng.integers(3, 8))
            ]
        )

    def _speech(self, mix: Mix, rng: Random) -> tuple[int, Floats]:
        """A row of the items, and its sound between margins."""
        shares = [
            1 - mix.sounds - mix.readers - mix.learners,
            mix.sounds,
            mix.readers,
            mix.learners,
        ]
        if (corpus := rng.choice(len(shares), p=shares)) == _LEARNERS:
            clip = self._unlabelled[rng.integers(len(self._unlabelled))]
            return -1, np.pad(_piece(clip, rng.uniform(0.6, 2.5), rng), _MARGIN)
        row = int(rng.choice(np.flatnonzero(self.corpus_of == corpus)))
        if corpus == _READERS:
            return row, np.pad(_piece(self._clips[row], rng.uniform(0.8, 2.5), rng), _MARGIN)
        if corpus == _ACTORS and rng.random() < 0.3:
            return row, np.pad(self._made_up(row, rng), _MARGIN)
        return row, self._clips[row]

    def _scene(self, mix: Mix, rng: Random) -> tuple[object, ...]:
        row, padded = self._speech(mix, rng)
        padded = other_voice(padded, rng)[: BLOCKS * BLOCK]
        narrowed, views, leads, tempos = rng.random() < mix.narrowed, [], [], [1.0, 1.0]
        if not narrowed and rng.random() < mix.shifted:
            tempos[1] = rng.uniform(0.9, 1.11)
        changes = self._augmenter.mildly, self._augmenter.harshly
        for change, tempo in zip(changes[: 2 - narrowed], tempos, strict=False):
            source = padded if tempo == 1 else faster(padded, tempo)
            margin = int(_MARGIN / tempo)
            lead, trail = (margin * (1.15 * rng.random(2) ** 2 - 0.15)).astype(int)
            views.append(change(source, rng)[margin - lead : len(source) - margin + trail])
            leads.append(lead / HOP)
        if narrowed:
            views, leads = [views[0], narrowband(views[0])], 2 * leads
        clean = _framed(padded[_MARGIN:-_MARGIN], BLOCKS * BLOCK, 1)[0]
        return row, clean, [_framed(v, BLOCK, BLOCKS) for v in views], leads, tempos, narrowed
