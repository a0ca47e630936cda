"""What words say, whoever heard them."""

from typing import NamedTuple

import msgspec
import numpy as np

from streamer.protocol.events import TextScores, Word
from streamer.scoring.fusion import bounded, trust
from streamer.scoring.labels import unpleasant_odds
from streamer.scoring.model import Model
from streamer.support.locations import MODELS
from streamer.words.lexicon import Lexicon
from streamer.words.spelling import spoken_words


class RatedText(NamedTuple):
    """`words` carry the lexicon's ratings, and `statistics` are paper 1's of those."""

    text: str
    words: list[Word]
    scores: TextScores | None
    statistics: list[float] | None
    unpleasant_odds: dict[str, float]


class TextScorer:
    """The sentence model for English; otherwise paper 1's SVR on the lexicon's statistics."""

    def __init__(self, lexicon: Lexicon | None, *, sentences: bool) -> None:
        self._lexicon = lexicon
        self._sentences = None
        if sentences:
            from streamer.scoring.sentences import SentenceModel

            self._sentences = SentenceModel()
            unpleasant_odds([])  # loads its cues
        elif lexicon:
            self._svr = Model.load(MODELS / "lexicon")
        if lexicon:
            lexicon.rate(["-"])  # loads the lemmas now, not during the first utterance

    def score(self, words: list[str]) -> tuple[float, float] | None:
        """Valence and arousal, or None where the words give nothing to go on."""
        scores = None
        if self._sentences:
            scores = self._sentences.score(words)
        elif self._lexicon and any(self._lexicon.rate(words)):
            outputs = self._svr.outputs(np.array([self._lexicon.statistics(words)], np.float32))
            scores = outputs["valence"].item(), outputs["arousal"].item()
        return (bounded(scores[0]), bounded(scores[1])) if scores else None

    def rate(self, text: str, words: list[Word]) -> RatedText:
        spoken = [" ".join(spoken_words(each.word)) for each in words]
        said = self.score(written := spoken_words(text))
        odds = unpleasant_odds(written) if self._sentences else {}
        scores = TextScores(valence=said[0], arousal=said[1], weight=trust(words)) if said else None
        if not self._lexicon:
            return RatedText(text, words, scores, None, odds)
        rated = [
            msgspec.structs.replace(word, valence=bounded(rating[0]), arousal=bounded(rating[1]))
            if rating
            else word
            for word, rating in zip(words, self._lexicon.rate(spoken), strict=True)
        ]
        return RatedText(text, rated, scores, self._lexicon.statistics(spoken), odds)
