"""models/sounds: laughter and overlapping voices, from the blocks of the default encoder.

EmoGator does not say which clips are laughs. We take those of amusement for laughs, and leave out
those of elation, which are often laughs too.
"""

import logging
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import nn

from recipe import augment, corpora
from recipe.augment import Augmenter, Random
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.support.progress import track
from streamer.support.timebase import RATE, Floats
from streamer.voice.delexicalizer import delexicalized
from streamer.voice.features.encoder import BLOCK, Encoder
from streamer.voice.features.speech import speech_span

log = logging.getLogger(__name__)

AMUSEMENT, ELATION = "02", "13"
_KINDS = LAUGH, OTHER_SOUND, SPEECH, OVERLAP = range(4)
_SPEECH_BLOCKS, _OVERLAP_BLOCKS = 2900, 1400
_HIDDEN, _EPOCHS = 64, 30
# The shares of blocks of people held back that may be taken for what they are not.
_FALSE_ON_SOUNDS, _FALSE_ON_SPEECH, _FALSE_OVERLAP = 0.065, 0.004, 0.015


def _talk(people: list[list[Path]], rng: Random, *, together: bool) -> tuple[Floats, int]:
    """One or two people, at once or in turn, and the number of the first."""
    first = int(rng.integers(len(people)))

    def scrap(person: int, length: int) -> Floats:
        clip = read_clip(people[person][rng.integers(len(people[person]))])
        clip = augment.other_voice(clip[augment.speech_span(clip)], rng)
        return (part := clip[rng.integers(max(1, len(clip) - length)) :][:length]) / part.std()

    talk = scrap(first, int(rng.choice([0.5, 1, 2, 2, 2]) * RATE) if not together else BLOCK)
    if together or rng.random() < 0.2:
        second = scrap(
            (first + 5 * rng.integers(1, 50)) % len(people), int(rng.uniform(0.8, 2) * RATE)
        )
        start = rng.integers(max(1, len(talk) - len(second))) if together else len(talk) // 2
        talk = np.pad(talk if together else talk[:start], (0, BLOCK))[
            : max(len(talk), start + len(second))
        ]
        talk[start : start + len(second)] += second[: len(talk) - start] * 10 ** rng.uniform(
            -0.4, 0.2
        )
    return 0.05 * talk[:BLOCK], first


def _blocks(data: Path, encoder: Encoder) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Each block's encoding, its kind, and a number for its person."""
    rng, augmenter, rows = np.random.default_rng(0), Augmenter.for_training(data), []

    def add(samples: Floats, kind: int, person: int) -> None:
        changed = (augmenter.harshly if rng.random() < 0.4 else augmenter.mildly)(
            samples[:BLOCK], rng
        )
        rows.append((encoder.encode(changed, 0)[0], kind, person))

    sounds = [*corpora.emogator(data), *corpora.non_speech(data) * 4]
    for path in track(sounds, len(sounds), "Sounds"):
        is_person, asked = "emogator" in path.parts, path.name.split("-")[1]
        clip, person = (
            read_clip(path),
            zlib.crc32(path.name.split("-")[0 if is_person else 1].encode()),
        )
        clip = (
            clip[speech_span(clip, 800)]
            if is_person
            else augment.other_voice(clip[speech_span(clip, 0)], rng)
        )
        if is_person and asked == AMUSEMENT:
            add(clip, LAUGH, person)
            add(augment.other_voice(clip, rng), LAUGH, person)
        elif not (is_person and asked == ELATION):
            add(clip, OTHER_SOUND, person)
    acted: dict[str, list[Path]] = {}
    for item in corpora.crema_d(data) + corpora.emodb(data):
        acted.setdefault(item.speaker, []).append(item.path)
    people = [
        *[*acted.values()] * 4,
        *([p] for p in corpora.readers(data) + find_audio([data / "learners"])[::4]),
    ]
    for kind, count in ((SPEECH, _SPEECH_BLOCKS), (OVERLAP, _OVERLAP_BLOCKS)):
        for _ in track(range(count), count, "Speech"):
            talk, person = _talk(people, rng, together=kind == OVERLAP)
            if rng.random() < 0.12:  # its buzz would pass for laughter
                talk = np.concatenate(list(delexicalized([talk.astype(np.float32)])))
            add(talk, kind, zlib.crc32(people[person][0].name.encode()))
    means, kinds, persons = map(np.array, zip(*rows, strict=True))
    return means, kinds, persons


def _fit(points: Floats, kinds: np.ndarray) -> nn.Sequential:
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Dropout(0.2),
        nn.Linear(points.shape[1], _HIDDEN),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(_HIDDEN, 2),
    )
    inputs, truth = (
        torch.from_numpy(points),
        torch.tensor(kinds[:, None] == [LAUGH, OVERLAP]).float(),
    )
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, weight_decay=0.3)
    for epoch in range(_EPOCHS):
        optimiser.param_groups[0]["lr"] = 1e-3 * (1 - epoch / _EPOCHS)
        for batch in torch.randperm(len(inputs)).split(128):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                network(inputs[batch]), truth[batch]
            ).backward()
            optimiser.step()
    return network.eval().requires_grad_(False)


def build(data: Path, work: Path, encoder: Path, target: Path) -> None:
    if not (kept := work / f"sounds-{zlib.crc32(encoder.read_bytes())}.npz").exists():
        np.savez(kept, *_blocks(data, Encoder(encoder)))
    means, kinds, persons = np.load(kept).values()
    mean, scale = means.mean(axis=0), means.std(axis=0)
    points, odds = (means - mean) / scale, np.zeros((len(means), 2))
    for fold in (persons % 4 == k for k in range(4)):
        odds[fold] = _fit(points[~fold], kinds[~fold])(torch.from_numpy(points[fold]))
    laughter = max(
        np.quantile(odds[kinds == OTHER_SOUND, 0], 1 - _FALSE_ON_SOUNDS),
        np.quantile(odds[kinds == SPEECH, 0], 1 - _FALSE_ON_SPEECH),
    )
    limits = np.array([laughter, np.quantile(odds[kinds == SPEECH, 1], 1 - _FALSE_OVERLAP)])
    log.info(
        "Found, of people held back: %s", [(odds[kinds == k] > limits).mean(axis=0) for k in _KINDS]
    )
    _, hidden, _, _, output = _fit(points, kinds)
    weights = {
        "mean": mean,
        "scale": scale,
        "hidden": hidden.weight.numpy().T,
        "hidden_bias": hidden.bias.numpy(),
        "output": output.weight.numpy().T,
        "output_bias": output.bias.numpy() - limits,
    }
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(
        safetensors.numpy.save({k: np.ascontiguousarray(v, np.float16) for k, v in weights.items()})
    )
