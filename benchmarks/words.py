"""The text models on EmoBank, and how well delexicalising hides the words."""

import time

from benchmarks.common import table
from recipe.sentences import emobank
from streamer.scoring.text import TextScorer
from streamer.words.lexicon import Lexicon
from tests.measures.words import content_words_heard, text_correlations, without_words


def text(data):
    lexicon, rows = Lexicon(data / "text/Ratings_Warriner_et_al.csv"), []
    for name, sentences in (("sentence model", True), ("Warriner statistics, SVR", False)):
        scorer = TextScorer(lexicon, sentences=sentences)
        scorer.score(["warming", "up"])
        began = time.process_time()
        found = text_correlations(data, scorer)
        rows.append(
            [
                name,
                *found,
                f"{(time.process_time() - began) / len(emobank(data, 'test')) * 1000:.1f}",
            ]
        )
    table(["", "r valence", "r arousal", "ms a sentence"], rows)


def delexicalising(data):
    changes = {"as recorded": lambda samples: samples, "delexicalised": without_words}
    rows = ([name, f"{content_words_heard(data, change):.1%}"] for name, change in changes.items())
    table(["read speech", "content words recognised"], rows)
