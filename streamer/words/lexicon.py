"""Word norms: the look-up and the eight statistics of paper 1, section 2.4."""

import math
import random
import re
from pathlib import Path

import numpy as np

from streamer.errors import AffectError
from streamer.support.tables import Scale, rating_scales, read_table, refuse_outlier
from streamer.words.spelling import spoken_words

Rating = tuple[float, float]

STATISTICS = tuple(
    f"{rating}_{kind}"
    for rating in ("valence", "arousal")
    for kind in ("mean", "std", "min", "max")
)
_COLUMN_NAMES = (
    ("word", "words", "term", "lemma"),
    ("valence", "v.mean.sum", "valence.m", "valence_mean", "valence mean"),
    ("arousal", "a.mean.sum", "arousal.m", "arousal_mean", "arousal mean"),
)
_LONGEST_PHRASE = 3
_SENSE = re.compile(r"\s*\(.*\)$")


def _columns(header: list[str]) -> list[str]:
    return [name for names in _COLUMN_NAMES for name in [n for n in names if n in header][:1]]


class Lexicon:
    """Valence and arousal per word, on -1 to 1."""

    def __init__(self, path: Path, language: str = "en", scale: Scale | None = None) -> None:
        header, rows = read_table(
            path, lambda names: len(_columns(names)) == 3, "the columns word, valence and arousal"
        )
        word, *rated = _columns(header)
        values = [[row.number(column) for column in rated] for row in rows]
        if not scale:
            refuse_outlier(rows, np.array(values))
        scales = [scale] * 2 if scale else rating_scales(np.array(values))
        plain: dict[str, list[list[float]]] = {}
        senses: dict[str, list[list[float]]] = {}
        for row, pair in zip(rows, values, strict=True):
            entry = _SENSE.sub("", row.text(word))
            rating = [each.normalise(value) for each, value in zip(scales, pair, strict=True)]
            if not entry or math.isnan(sum(rating)):
                continue
            if max(map(abs, rating)) > 1:
                raise row.fault(f"a rating lies outside the scale {scale}.")
            entries = plain if entry == row.text(word) else senses
            entries.setdefault(" ".join(spoken_words(entry)), []).append(rating)
        self._ratings: dict[str, Rating] = {
            entry: (sum(v for v, _ in each) / len(each), sum(a for _, a in each) / len(each))
            for entry, each in sorted((senses | plain).items())
        }
        if not self._ratings:
            raise AffectError(f"{path}: no row has a word with both ratings.", "bad_table")
        self._all = list(self._ratings.values())
        self._language: str | None = language
        self.description = (
            f"{path.name} ({len(self._all)} words, valence {scales[0]}, arousal {scales[1]})"
        )

    def rate(self, words: list[str]) -> list[Rating | None]:
        """Each word's rating, by its phrase, itself or its lemma; None if it has none."""
        ratings: list[Rating | None] = []
        while (index := len(ratings)) < len(words):
            for length in range(min(_LONGEST_PHRASE, len(words) - index), 0, -1):
                if rating := self._ratings.get(" ".join(words[index : index + length])):
                    ratings += [rating] * length
                    break
            else:
                ratings.append(self._ratings.get(self._lemma(words[index])))
        return ratings

    def statistics(self, words: list[str]) -> list[float] | None:
        """`STATISTICS`, with unrated words imputed as the paper does."""
        if not words:
            return None
        pairs = zip(words, self.rate(words), strict=True)
        values = np.array([rating or self._imputed(word) for word, rating in pairs])
        summary = values.mean(axis=0), values.std(axis=0), values.min(axis=0), values.max(axis=0)
        return [float(value) for value in np.column_stack(summary).ravel()]

    def _imputed(self, word: str) -> Rating:
        """The mean of five words drawn at random, with the word as the seed so that runs repeat."""
        draw = random.Random(word)
        drawn = [self._all[int(draw.random() * len(self._all))] for _ in range(5)]
        return sum(v for v, _ in drawn) / 5, sum(a for _, a in drawn) / 5

    def _lemma(self, word: str) -> str:
        import simplemma

        if self._language and word:
            try:
                return simplemma.lemmatize(word, lang=self._language).lower()
            except ValueError:  # a language that it does not know: words are looked up as spoken
                self._language = None
        return word
