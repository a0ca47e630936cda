"""What differs between the features that models of each format were trained on."""

from typing import NamedTuple

from streamer.voice.frames.explained import ExplainedShare
from streamer.voice.frames.likelihood import LearnedLikelihood
from streamer.voice.frames.pitch import LikelihoodKind


class Edition(NamedTuple):
    format: int
    likelihood: LikelihoodKind
    intensity_from_peak: bool  # and not from the mean level


EDITIONS = {1: Edition(1, ExplainedShare, True), 2: Edition(2, LearnedLikelihood, False)}
CURRENT = EDITIONS[2]
