"""models/lexicon: paper 1's SVR on the eight Warriner statistics, fitted on EmoBank."""

from pathlib import Path

import numpy as np

from recipe.sentences import emobank
from streamer.training.fitting import Recipe, fit_model
from streamer.voice.features.sets import Features
from streamer.words.lexicon import Lexicon


def build(data: Path, folder: Path) -> None:
    lexicon = Lexicon(data / "text/Ratings_Warriner_et_al.csv")
    texts, ratings = zip(
        *((text, rated) for text, rated in emobank(data, "train") if text), strict=True
    )
    raw = np.array([lexicon.statistics(text.split()) for text in texts], np.float32)
    valence, arousal = np.array(ratings).T
    targets = {"valence": valence, "arousal": arousal}
    model = fit_model(Features("text"), raw, targets, np.arange(len(raw)), Recipe(max_support=300))
    model.info.name = "lexicon"
    model.info.training = {"data": "EmoBank, train split", "sentences": len(raw)}
    model.save(folder)
