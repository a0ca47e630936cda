"""Sentences with valence and arousal targets."""

import csv
from pathlib import Path

import numpy as np

from recipe.norms import glasgow
from streamer.words.spelling import spoken_words

Rated = list[tuple[str, np.ndarray]]

# Each class of GoEmotions, then of XED, as a word that the Glasgow norms rate.
_GOEMOTIONS = """admire amuse angry annoy agree care confused curious desire disappointed
    criticism disgusted embarrass excited fearful grateful grief joy love nervous optimistic proud
    neutral relieved regret sad surprise neutral""".split()
_SPLITS = ("train", "dev", "test")
_XED = "angry eager disgusted fearful joy sad surprise trust".split()
_QUALITIES = """good great nice fun proud safe kind glad lovely awful terrible horrible sad
    angry afraid ugly boring painful nasty""".split()
_MILDER_THAN_THE_WORD = 0.5  # EmoBank's raters keep nearer the middle than raters of words


def spoken(rated: Rated) -> Rated:
    """As a recogniser writes them."""
    return [(" ".join(spoken_words(text)), target) for text, target in rated]


def emobank(data: Path, split: str) -> Rated:
    with (data / "text/emobank.csv").open(encoding="utf-8", newline="") as file:
        return [
            (row["text"], (np.array([float(row["V"]), float(row["A"])]) - 3) / 2)
            for row in csv.DictReader(file)
            if row["split"] == split
        ]


def labelled_by_class(data: Path) -> Rated:
    """GoEmotions and XED, with targets derived from their emotion classes."""
    norms = glasgow(data)

    def read(name: str, words: list[str], first: int) -> Rated:
        lines = (data / "text" / name).read_text(encoding="utf-8").splitlines()
        rows = [line.split("\t") for line in lines]
        return [
            (
                text.replace("[NAME]", "Sam").replace("[RELIGION]", "faith"),
                np.mean([norms[words[int(label) - first]] for label in labels.split(",")], axis=0)
                * _MILDER_THAN_THE_WORD,
            )
            for text, labels, *_ in rows
        ]

    neutral = (data / "text/xed/neu_en.txt").read_text(encoding="utf-8").splitlines()
    return [
        *(row for split in _SPLITS for row in read(f"goemotions/{split}.tsv", _GOEMOTIONS, 0)),
        *read("xed/en-annotated.tsv", _XED, 1),
        *((line.split("\t")[-1], np.zeros(2)) for line in neutral),
    ]


def recombined(texts: list[str], count: int) -> list[str]:
    """Stretches of `texts`, alone or in pairs: new sentences in the same style."""
    rng, sentences = np.random.default_rng(0), [text.split() for text in texts]

    def stretch() -> list[str]:
        words = sentences[rng.integers(len(sentences))]
        length = rng.integers(min(3, len(words)), len(words) + 1)
        return words[rng.integers(len(words) - length + 1) :][:length]

    return [" ".join(stretch() + (stretch() if number % 3 == 0 else [])) for number in range(count)]


def negations(data: Path) -> Rated:
    """Made-up phrases, model-labelled: denying a quality gives a weaker version of its opposite."""
    norms = glasgow(data)
    phrases = []
    for word in _QUALITIES:
        valence, arousal = norms[word] * _MILDER_THAN_THE_WORD
        denied = np.array([-valence * (0.8 if valence > 0 else 0.3), 0])
        for opening in ("", "it's ", "that was ", "i am ", "they were "):
            phrases.append((opening + word, np.array([valence, arousal / 2])))
            phrases += [(f"{opening}{no} {word}", denied) for no in ("not", "not too", "not that")]
    return phrases
