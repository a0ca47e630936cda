"""models/voice and models/hm: SVRs and an SVM, fitted with the code of `affect train`."""

import hashlib
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recipe import corpora
from recipe.augment import Augmenter, crosstalk, other_voice, speech_span
from recipe.corpora import Item
from streamer.audio.clips import read_clip
from streamer.scoring.model import ENCODER_FILE, RATINGS, Model
from streamer.support.jobs import map_in_parallel
from streamer.support.timebase import RATE, Floats
from streamer.training.evaluation import predict
from streamer.training.extractor import Extractor
from streamer.training.fitting import Recipe, fit_model, neutral_odds
from streamer.voice.delexicalizer import delexicalized
from streamer.voice.features.sets import Features

# Four of the six acted emotions are unpleasant. Unweighted, whatever is unclear would be too.
_WEIGHTS = {"happiness": 2.5, "neutral": 2.0}
_CORPUS_WEIGHTS = {"reader": 0.5, "emogator": 0.4}
_HM_EMPHASIS = 0.6
# Each label's log-odds, before it is drawn to the ratings. Anger lies far out, and needs a start.
_PRIOR = {
    "neutral": 0,
    "anger": 1.45,
    "happiness": 0.15,
    "sadness": 0.1,
    "fear": -0.6,
    "disgust": -0.6,
}
_PULL = 1.8
_HM_NEUTRAL = 0.8  # its ratings stray further on ordinary talk
_MARGINS = {"hm": 0.0}  # both models agree better with listeners without the silence
# Odds calibrated on the training corpora are far too sure on any other.
_SOFTENING = 0.12
_NORMAL_80 = 1.2816  # standard deviations; steadier than a quantile of so few clips


@dataclass
class Take:
    """A clip as recorded (`number` 0), or in one of its altered forms. `others` talk across it."""

    item: Item
    number: int = 0
    wordless: bool = False
    others: tuple[Item, ...] = ()

    @property
    def is_one_speaking(self) -> bool:
        return not (self.wordless or self.others or self.item.speaker.startswith("emogator"))


def training_takes(data: Path) -> list[Take]:
    crema, emodb, read = corpora.crema_d(data), corpora.emodb(data), corpora.read_speech(data)
    neutral = [item for item in crema + emodb if item.emotion == "neutral"]
    groups = np.random.default_rng(0).integers(len(neutral), size=(len(neutral), 3))
    return [
        *(Take(item, index % 3) for index, item in enumerate(crema)),
        *(Take(item, number) for item in emodb for number in range(6)),
        *(Take(item, number) for item in read for number in range(1, 5)),
        *(Take(item, number) for item in corpora.ordinary_voices(data) for number in range(1, 6)),
        *(Take(item, index % 3) for index, item in enumerate(corpora.vocal_sounds(data))),
        *(Take(item, wordless=True) for item in crema[::25] + emodb[::2]),
        *(
            Take(item, 6, others=tuple(neutral[row] for row in rows[: 1 + rows[0] % 3]))
            for item, rows in zip(neutral, groups, strict=True)
        ),
    ]


@dataclass
class _Measurer:
    data: Path
    extractor: Extractor

    @cached_property
    def _augmenter(self) -> Augmenter:
        return Augmenter.for_training(self.data)

    def __call__(self, take: Take) -> Floats:
        samples = read_clip(take.item.path)
        rng = np.random.default_rng([zlib.crc32(take.item.path.stem.encode()), take.number])
        if take.item.speaker.startswith("reader"):  # long clips, of which a phrase is enough
            length = int(rng.uniform(0.7, 4) * RATE)
            samples = samples[rng.integers(max(1, len(samples) - length)) :][:length]
        elif take.others:
            samples = crosstalk([samples, *(read_clip(item.path) for item in take.others)], rng)
        else:
            samples = samples[speech_span(samples)]
        if take.number:
            change = self._augmenter.mildly if take.number % 2 else self._augmenter.harshly
            samples = change(other_voice(samples, rng), rng)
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
        measurer = _Measurer(data, Extractor(Features("hm+encoder", _MARGINS), encoder))
        np.save(cached, np.array(list(map_in_parallel(measurer, takes, jobs))))
    return np.load(cached)


def _weight(take: Take) -> float:
    """EmoDB counts double as recorded, where it is least like CREMA-D.

    Readers and wordless sounds count little: at full weight they cost .05 of valence r.
    """
    corpus = take.item.speaker.partition("-")[0]
    is_rare = corpus == "emodb" and not (take.number or take.wordless)
    return _WEIGHTS.get(take.item.emotion, 1.0) * _CORPUS_WEIGHTS.get(corpus, 1 + is_rare)


def _label(take: Take) -> str:
    """Acted sadness that most listeners heard as neutral is neutral. Boredom has no label."""
    emotion, votes = take.item.emotion, take.item.votes
    if (
        emotion == "sadness"
        and votes is not None
        and votes[corpora.EMOTIONS.index("neutral")] >= 0.5
    ):
        return "neutral"
    return "" if emotion == "boredom" else emotion


def _fit(name: str, takes: list[Take], raw: Floats, features: Features, recipe: Recipe) -> Model:
    alone = np.array([not take.others for take in takes])  # crosstalk would blunt ratings in rooms
    ratings = {
        rating: np.where(alone, [getattr(take.item, rating) for take in takes], np.nan)
        for rating in RATINGS
    }
    labels, weights = (np.array([each(take) for take in takes]) for each in (_label, _weight))
    speakers = np.array([take.item.speaker for take in takes])
    model = fit_model(features, raw, ratings | {"emotion": labels}, speakers, recipe, weights)

    # On a corpus that a model never heard, scores huddle together and ordinary speech lies below
    # zero. Measure both by leaving the small corpora out, and undo them.
    crema, small = alone & np.char.isdigit(speakers), alone & np.char.startswith(speakers, "emodb")
    narrow = {rating: values[crema] for rating, values in ratings.items()}
    trial = fit_model(features, raw[crema], narrow, speakers[crema], recipe, weights[crema])
    unheard, corrections = predict(trial, raw[small]), {}
    if "encoder" in features:  # hm alone is too unsteady for this
        distant = np.char.startswith(speakers, "reader") & [take.number % 2 == 0 for take in takes]
        zero = float(predict(trial, raw[distant])["valence"].mean())
        model.arrays["valence.intercept"] -= zero
        corrections["valence_zero"] = round(zero, 3)
        for rating in RATINGS:
            # The root, because the full model has heard more kinds of speech and huddles less.
            slope = math.sqrt(np.polyfit(unheard[rating], ratings[rating][small], 1)[0])
            for part in ("weights", "intercept"):
                model.arrays[f"{rating}.{part}"] *= slope
            corrections[f"{rating}_stretch"] = round(slope, 3)

    head = model.info.heads["emotion"]
    head.prior = [_PRIOR[label] for label in head.labels]
    head.prior[head.labels.index("neutral")] += 0 if corrections else _HM_NEUTRAL
    reach = 1 if corrections else 0.5  # ratings that are not stretched stay nearer the middle
    head.places = [(reach * v, reach * a) for v, a in map(corpora.PLACES.get, head.labels)]
    head.pull, head.sharpness = _PULL / reach**2, _SOFTENING * head.sharpness
    model.arrays["emotion.neutral"] = neutral_odds(model, raw[labels == "neutral"])
    model.info.name = name
    model.info.training = {
        "data": "CREMA-D, EmoDB, LibriSpeech" + ", EmoGator" * ("encoder" in features),
        "takes": len(takes),
        **corrections,
    }
    return model


def _set_intervals(model: Model, data: Path, encoder: Path) -> None:
    """From some of EmoTale's speakers, since held-out training speakers make them too narrow."""
    items = [item for item in corpora.emotale(data) if item.speaker in corpora.INTERVAL_SPEAKERS]
    extractor = Extractor(model.features, encoder)
    scores = predict(
        model, np.array([extractor.of_samples(read_clip(item.path)) for item in items])
    )
    for rating in RATINGS:
        errors = scores[rating] - [getattr(item, rating) for item in items]
        model.info.heads[rating].interval = round(_NORMAL_80 * float(errors.std()), 3)


def build(data: Path, work: Path, models: Path) -> None:
    encoder, takes = models / "voice" / ENCODER_FILE, training_takes(data)
    raw = measure(takes, data, work, encoder)
    both, paper = Features("hm+encoder", _MARGINS), Features("hm", _MARGINS)
    fixed = {"valence": (0.8, 0.1), "arousal": (0.15, 0.1), "emotion": (0.5, 0.3)}
    default = _fit(
        "voice",
        takes,
        raw,
        both,
        Recipe(components=160, max_support=3000, emphasis={"hm": _HM_EMPHASIS}, fixed=fixed),
    )

    spoken, columns = (
        [n for n, take in enumerate(takes) if take.is_one_speaking],
        both.spans["hm"],
    )
    fixed = {"valence": (0.15, 0.5), "arousal": (0.15, 0.3), "emotion": (0.3, 2.0)}
    recipe = Recipe(max_support=1000, fixed=fixed)
    for model in (
        default,
        _fit("hm", [takes[n] for n in spoken], raw[spoken, columns], paper, recipe),
    ):
        _set_intervals(model, data, encoder)
        model.save(models / model.info.name)
