"""models/voice and models/hm: SVRs and an SVM, fitted with the code of `affect train`."""

import hashlib
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recipe import corpora
from recipe.augment import Augmenter, other_voice, training_augmenter
from recipe.corpora import Item
from streamer.audio.clips import read_clip
from streamer.audio.delexicalizer import delexicalized
from streamer.features.sets import Features
from streamer.jobs import spread
from streamer.scoring.model import ENCODER_FILE, RATINGS, Model
from streamer.training.evaluation import predict
from streamer.training.fitting import Recipe, fit_model, neutral_odds
from streamer.timebase import RATE, Floats
from streamer.training.extraction import Extractor

# Four of the six acted emotions are unpleasant. Unweighted, whatever is unclear would be too.
_WEIGHTS = {"happiness": 2.5, "neutral": 2.0}
# How likely each emotion is before anything is heard, against one another.
_PRIOR = {"neutral": 4, "anger": 2, "happiness": 2, "sadness": 1, "fear": 0.25, "disgust": 0.25}


@dataclass
class Take:
    """A clip as recorded (`number` 0), or in one of its altered forms."""

    item: Item
    number: int = 0
    wordless: bool = False


def training_takes(data: Path) -> list[Take]:
    crema, emodb, read = corpora.crema_d(data), corpora.emodb(data), corpora.read_speech(data)
    return [
        *(Take(item, index % 2) for index, item in enumerate(crema)),
        *(Take(item, number) for item in emodb for number in range(5)),
        *(Take(item, number) for item in read for number in range(1, 11)),
        *(Take(item, wordless=True) for item in crema[::25] + emodb[::2]),
    ]


@dataclass
class _Measurer:
    data: Path
    extractor: Extractor

    @cached_property
    def _augment(self) -> Augmenter:
        return training_augmenter(self.data)

    def __call__(self, take: Take) -> Floats:
        samples = read_clip(take.item.path)
        rng = np.random.default_rng([zlib.crc32(take.item.path.stem.encode()), take.number])
        if take.item.speaker.startswith("reader"):  # long clips, of which a phrase is enough
            length = int(rng.uniform(0.7, 4) * RATE)
            samples = samples[rng.integers(max(1, len(samples) - length)) :][:length]
        if take.number:
            samples = self._augment(other_voice(samples, rng), rng)
        if take.wordless:
            samples = np.concatenate(list(delexicalized([samples])))
        return self.extractor.of_samples(samples)


def measure(
    takes: list[Take], data: Path, work: Path, encoder: Path, jobs: int | None = None
) -> Floats:
    """The `hm+encoder` features of each take, kept in `work`."""
    names = repr([(take.item.path.stem, take.number, take.wordless) for take in takes])
    cached = (
        work / f"takes-{hashlib.sha256(encoder.read_bytes() + names.encode()).hexdigest()[:12]}.npy"
    )
    if not cached.exists():
        measurer = _Measurer(data, Extractor(Features("hm+encoder"), encoder))
        np.save(cached, np.array(list(spread(measurer, takes, jobs))))
    return np.load(cached)


def _fit(name: str, takes: list[Take], raw: Floats, features: Features, recipe: Recipe) -> Model:
    items = [take.item for take in takes]
    targets = {rating: np.array([getattr(item, rating) for item in items]) for rating in RATINGS}
    targets["emotion"] = np.array([_label(take) for take in takes])
    weights = np.array([_WEIGHTS.get(item.emotion, 1.0) for item in items])
    model = fit_model(
        features, raw, targets, np.array([item.speaker for item in items]), recipe, weights
    )
    labels = model.info.heads["emotion"].labels
    model.arrays["emotion.intercept"] += np.log(
        [_PRIOR[label] for label in labels], dtype=np.float32
    )
    model.arrays["emotion.neutral"] = neutral_odds(model, raw[targets["emotion"] == "neutral"])
    model.info.name = name
    model.info.training = {"data": "CREMA-D, EmoDB, two LibriSpeech chapters", "takes": len(takes)}
    return model


def _label(take: Take) -> str:
    return "" if take.item.emotion == "boredom" else take.item.emotion


def _set_intervals(model: Model, data: Path, encoder: Path) -> None:
    """From some of EmoTale's speakers, since held-out training speakers make them too narrow."""
    items = [item for item in corpora.emotale(data) if item.speaker in corpora.INTERVAL_SPEAKERS]
    extractor = Extractor(model.features, encoder)
    scores = predict(
        model, np.array([extractor.of_samples(read_clip(item.path)) for item in items])
    )
    for rating in RATINGS:
        errors = scores[rating] - [getattr(item, rating) for item in items]
        model.info.heads[rating].interval = round(
            float(np.quantile(np.abs(errors - errors.mean()), 0.8)), 3
        )


def build(data: Path, work: Path, models: Path) -> None:
    encoder, takes = models / "voice" / ENCODER_FILE, training_takes(data)
    raw = measure(takes, data, work, encoder)
    both, paper = Features("hm+encoder"), Features("hm")
    # Fine spectral detail tells of the words and the microphone more than of the voice.
    detail = np.array(
        [0.3 if re.search(r"mfcc([5-9]|1\d)", name) else 1 for name in both.columns], np.float32
    )
    fixed = {"valence": (0.5, 0.2), "arousal": (0.5, 0.1), "emotion": (0.5, 1.0)}
    default = _fit(
        "voice",
        takes,
        raw,
        both,
        Recipe(components=192, max_support=2000, emphasis=detail, fixed=fixed),
    )

    spoken, columns = [n for n, take in enumerate(takes) if not take.wordless], both.spans["hm"]
    fixed = {"valence": (0.15, 0.5), "arousal": (0.15, 0.3), "emotion": (0.3, 2.0)}
    recipe = Recipe(max_support=1000, emphasis=detail[columns], fixed=fixed)
    for model in (
        default,
        _fit("hm", [takes[n] for n in spoken], raw[spoken, columns], paper, recipe),
    ):
        _set_intervals(model, data, encoder)
        model.save(models / model.info.name)
