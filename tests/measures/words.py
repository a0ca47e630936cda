"""Words and their scores against transcripts and readers."""

from collections import Counter

import numpy as np

from recipe.sentences import emobank, spoken
from streamer import Engine
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.training.metrics import pearson
from streamer.voice.delexicalizer import delexicalized
from streamer.words.lexicon import Lexicon
from tests.rigs import utterances


def text_correlations(data, scorer):
    """A sentence that gets no score counts as neutral."""
    texts, truth = zip(*spoken(emobank(data, "test")), strict=True)
    scores = np.array([scorer.score(text.split()) or (0, 0) for text in texts])
    return [pearson(np.array(truth)[:, k], scores[:, k]) for k in (0, 1)]


def content_words_heard(data, change, step=1):
    """The share of the content words (those that Warriner rates) that the recogniser gets."""
    engine, lexicon = Engine(asr="sphinx"), Lexicon(data / "text/Ratings_Warriner_et_al.csv")
    lines = [
        line
        for path in (data / "read-speech").glob("*.txt")
        for line in path.read_text().splitlines()
    ]
    truth = {line.split()[0]: line.lower().split()[1:] for line in lines}
    right = total = 0
    for path in find_audio([data / "read-speech"])[::step]:
        words = truth[path.stem]
        content = Counter(
            w for w, rated in zip(words, lexicon.rate(words), strict=True) if rated and len(w) > 3
        )
        heard = Counter(utterances(change(read_clip(path)), engine, whole=True)[0].text.split())
        right, total = right + (content & heard).total(), total + content.total()
    return right / total


def without_words(samples):
    return np.concatenate(list(delexicalized([samples])))
