"""The voice models against EmoTale's listeners, and on ordinary talk."""

from functools import cache

import numpy as np

from recipe import corpora
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.scoring.model import RATINGS
from streamer.training.metrics import mean_recall, pearson
from tests.rigs import utterances

FOUR = ("anger", "happiness", "sadness", "neutral")


@cache
def emotale(data):
    items = corpora.emotale(data)
    return items, [read_clip(item.path) for item in items]


@cache
def nemo(data):
    items = corpora.nemo(data)
    return items, whole(read_clip(item.path) for item in items)


def whole(clips, engine=None, rate=16000):
    return [utterances(clip, engine, rate, whole=True)[0] for clip in clips]


@cache
def as_recorded(data):
    return whole(emotale(data)[1])


def ratings(scored):
    return np.array([[each.valence, each.arousal] for each in scored])


def correlations(items, scores):
    return [pearson(truth, own) for truth, own in zip(ratings(items).T, scores.T, strict=True)]


def recall_of_four(items, scored):
    pairs = [
        (a.emotion, b.emotion) for a, b in zip(items, scored, strict=True) if a.emotion in FOUR
    ]
    return mean_recall(*np.array(pairs).T)


def recall_of(label, items, scored):
    pairs = zip(items, scored, strict=True)
    return np.mean([each.emotion == label for item, each in pairs if item.emotion == label])


@cache
def talk(data, folder, engine=None):
    return [
        each for path in find_audio([data / folder]) for each in utterances(read_clip(path), engine)
    ]


def ordinary(data, folder, engine=None):
    """Shares of neutral and of anger, and mean valence and arousal."""
    found = talk(data, folder, engine)
    emotions = np.array([each.emotion for each in found])
    return (
        len(found),
        np.mean(emotions == "neutral"),
        np.mean(emotions == "anger"),
        *ratings(found).mean(axis=0),
    )


def coverage(data):
    """How often the 80% intervals hold the rating, on the speakers that did not set their width."""
    pairs = zip(emotale(data)[0], as_recorded(data), strict=True)
    items, scored = zip(
        *((a, b) for a, b in pairs if a.speaker not in corpora.INTERVAL_SPEAKERS), strict=True
    )
    truth = ratings(items) + (ratings(scored) - ratings(items)).mean(axis=0)
    ends = np.array([[getattr(each, f"{name}_interval") for name in RATINGS] for each in scored])
    return ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).mean(axis=0)
