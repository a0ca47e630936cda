"""The shipped voice models against EmoTale's listeners, and on ordinary talk."""

import numpy as np
import soxr

from benchmarks.common import table
from recipe import augment
from streamer import Engine
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.scoring.profile import Profile
from streamer.scoring.scorer import Scorer
from streamer.training.metrics import concordance
from tests.measures.listeners import (
    FOUR,
    as_recorded,
    correlations,
    coverage,
    emotale,
    ordinary,
    ratings,
    recall_of_four,
    whole,
)
from tests.measures.words import without_words
from tests.rigs import utterances


def agreement(items, scored):
    truth, scores = ratings(items), ratings(scored)
    cccs = [concordance(truth[:, k], scores[:, k]) for k in (0, 1)]
    return [*correlations(items, scores), *cccs, f"{recall_of_four(items, scored):.1%}"]


def voice(data):
    items, clips = emotale(data)
    rows = [
        ["default", *agreement(items, as_recorded(data))],
        ["`--model hm`", *agreement(items, whole(clips, Engine(model="hm")))],
        ["default, with PocketSphinx", *agreement(items, whole(clips, Engine(asr="sphinx")))],
        [
            "default, delexicalised",
            *agreement(items, whole(map(without_words, clips))),
        ],
    ]
    table(["", "r valence", "r arousal", "CCC valence", "CCC arousal", "recall of four"], rows)
    print("Standard deviation of valence and arousal:", end=" ")
    ours, theirs = (ratings(each).std(axis=0).round(2) for each in (as_recorded(data), items))
    print(f"ours {ours}, listeners {theirs}")


def groups(data):
    items, scores = emotale(data)[0], ratings(as_recorded(data))
    errors = scores - ratings(items)
    errors -= errors.mean(axis=0)
    child = np.array([int(item.extra["age"]) < 18 for item in items])
    female = np.array([item.extra["sex"] == "F" for item in items])
    rows = []
    for name, chosen in (("women", female & ~child), ("men", ~female), ("children", child)):
        own = [item for item, is_in in zip(items, chosen, strict=True) if is_in]
        rows.append(
            [
                name,
                len(own),
                *correlations(own, scores[chosen]),
                *np.abs(errors[chosen]).mean(axis=0),
            ]
        )
    table(
        ["", "clips", "r valence", "r arousal", "mean error, valence", "mean error, arousal"], rows
    )


def cut_by_vad(clips):
    """The mean of each clip's utterances, by length. A clip without any counts as neutral."""
    found = [utterances(np.pad(clip, 8000)) for clip in clips]
    return np.array(
        [np.average(ratings(f), 0, [u.end - u.start for u in f]) if f else (0, 0) for f in found]
    )


def robustness(data):
    items, clips = emotale(data)
    rng, plain = np.random.default_rng(0), ratings(as_recorded(data))
    rooms = [
        read_clip(p) for p in find_audio([data / "rooms"]) if p.stem not in augment.TRAINING_ROOMS
    ]
    noises = [read_clip(path) for path in find_audio([data / "non-speech/household"])]

    def gain(decibels):
        return lambda clip: (
            np.round(clip * 10 ** (decibels / 20) * 32767).clip(-32768, 32767).astype(np.int16)
        )

    def quiet(clip):
        return rng.normal(0, 1e-3 * clip.std(), rng.integers(8000, 32000))

    def room(clip):
        return augment.in_room(np.pad(clip, (0, 4000)), rooms[rng.integers(len(rooms))])

    def noise(clip):
        return augment.with_noise(clip, noises[rng.integers(len(noises))], 10, rng)

    def resampled(rate):
        return lambda: ratings(
            whole((soxr.resample(clip, 16000, rate) for clip in clips), rate=rate)
        )

    def changed(change):
        return lambda: ratings(whole(map(change, clips)))

    conditions = {
        "gain -30 dB, 16 bits": changed(gain(-30)),
        "gain +6 dB, 16 bits": changed(gain(6)),
        "digital silence around": changed(lambda clip: np.pad(clip, rng.integers(8000, 32000, 2))),
        "faint hiss around": changed(lambda clip: np.concatenate((quiet(clip), clip, quiet(clip)))),
        "44.1 kHz": resampled(44100),
        "8 kHz": resampled(8000),
        "unseen room": changed(room),
        "unseen noise, 10 dB": changed(noise),
        "room and noise": changed(lambda clip: noise(room(clip))),
        "telephone band": changed(augment.telephone),
        "cut by the VAD": lambda: cut_by_vad(clips),
    }

    def row(name):
        scores = conditions[name]()
        loss = np.subtract(correlations(items, plain), correlations(items, scores))
        return [name, *np.abs(scores - plain).mean(axis=0), *loss]

    table(
        ["", "valence moves", "arousal moves", "r lost, valence", "r lost, arousal"],
        map(row, conditions),
    )


def ordinary_talk(data):
    rows = ([folder, *ordinary(data, folder)] for folder in ("meetings", "children"))
    table(["", "utterances", "neutral", "anger", "mean valence", "mean arousal"], rows)


def honesty(data):
    table(["80% intervals", "valence", "arousal"], [["coverage", *coverage(data)]])
    pairs = [
        (a, b)
        for a, b in zip(emotale(data)[0], as_recorded(data), strict=True)
        if a.emotion in FOUR
    ]
    sureness = np.array([max(each.emotions.values()) for _, each in pairs])
    right = np.array([item.emotion == each.emotion for item, each in pairs])
    bands = [(low, (low <= sureness) & (sureness < low + 0.2001)) for low in (0.2, 0.4, 0.6, 0.8)]
    table(
        ["top probability", "clips", "its mean", "share right"],
        [
            [f"{low:.1f} to {low + 0.2:.1f}", n.sum(), sureness[n].mean(), right[n].mean()]
            for low, n in bands
            if n.any()
        ],
    )


def profiles(data):
    """Each speaker's neutral clips in one language make the profile for those in the other."""
    engine, (items, clips) = Engine(), emotale(data)
    heard = list(zip(items, as_recorded(data), strict=True))
    tested, without, with_profile = [], [], []
    for (item, plain), clip in zip(heard, clips, strict=True):
        usual = [
            scored
            for other, scored in heard
            if (other.speaker, other.emotion) == (item.speaker, "neutral")
            and other.path.name[:2] != item.path.name[:2]
        ]
        if usual:
            engine.scorer = Scorer(engine.model, Profile.measure(engine.model, usual))
            tested.append(item)
            without.append(plain)
            with_profile += whole([clip], engine)
    table(
        [
            f"{len(tested)} clips",
            "r valence",
            "r arousal",
            "CCC valence",
            "CCC arousal",
            "recall of four",
        ],
        [
            ["no profile", *agreement(tested, without)],
            ["profile", *agreement(tested, with_profile)],
        ],
    )
