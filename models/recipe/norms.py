"""Placing emotion words on the valence-arousal plane, with the Glasgow norms."""

import csv
from pathlib import Path

import numpy as np


def glasgow(data: Path) -> dict[str, np.ndarray]:
    """Each word's (valence, arousal), on a scale where "neutral" is 0 and 4 points are 1."""
    with (data / "text/glasgow_norms.csv").open(encoding="utf-8") as file:
        ratings = {
            row["Words"]: np.array([float(row["Valence.M"]), float(row["Arousal.M"])])
            for row in csv.DictReader(file)
        }
    return {word: (rating - ratings["neutral"]) / 4 for word, rating in ratings.items()}
