"""Combining the ratings of the voice and of the words."""

import math
from functools import cache
from typing import NamedTuple

import msgspec

from streamer.protocol.events import TextScores, VoiceScores, Word
from streamer.support.locations import MODELS

WEIGHTS_FILE = MODELS / "fusion/weights.json"

# Paper 1's listeners weighed prosody against words 1:1 for valence and 4:1 for arousal.
# Readers use less of the scale than listeners do, so an equal say is a factor above 1.
_EQUAL_SAY, _AROUSAL_SHARE = 1.6, 0.25
_CLEAR = 0.4  # words that score this far from zero are half heard over any voice
_OPPOSED = 0.25  # from which a voice and words of opposite signs disagree

_NO_TRUST, _FULL_TRUST = -0.55, -0.2  # the words' mean log-confidence
_TRUST_WITHOUT_CONFIDENCE = 0.6
_FULL_SENTENCE = 3  # words; one word is more easily misheard, and says less


class Weights(msgspec.Struct, frozen=True):
    """A voice is plain near the usual ratings, within the two `reach`es.

    There the words have their `say`, and take `discount` of the voice's own distance from usual.
    """

    discount: float
    say: float
    valence_reach: float
    arousal_reach: float


class Fused(NamedTuple):
    """`shift` is what the words add to the valence. `conflict` is how far they contradict the
    voice, and 0 unless both are clear."""

    ratings: VoiceScores
    shift: float = 0.0
    conflict: float = 0.0


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


def trust(words: list[Word]) -> float:
    """From 0 to 1: how much was said, and how sure the recogniser is of it."""
    sureness = _TRUST_WITHOUT_CONFIDENCE
    if logs := [math.log(w.confidence + 1e-3) for w in words if w.confidence is not None]:
        sureness = min(1, max(0, (sum(logs) / len(logs) - _NO_TRUST) / (_FULL_TRUST - _NO_TRUST)))
    return round(sureness * min(1, len(words) / _FULL_SENTENCE), 3)


def bounded(score: float) -> float:
    return round(min(1.0, max(-1.0, score)), 3)


def fuse(
    voice: VoiceScores, text: TextScores | None, usual: tuple[float, float], weights: Weights
) -> Fused:
    """The words decide where the voice is plain; an expressive one yields only to clear words.

    `usual` is the valence and arousal that the model gives ordinary speech.
    """
    if text is None or not text.weight:
        return Fused(voice)
    heard = 0 if voice.valence is None else voice.valence - usual[0]
    excited = 0 if voice.arousal is None else voice.arousal - usual[1]
    distance = (heard / weights.valence_reach) ** 2 + (excited / weights.arousal_reach) ** 2
    plain = math.exp(-(distance**2))

    def added(said: float) -> float:
        clear = said**6 / (said**6 + _CLEAR**6)
        return text.weight * said * max(weights.say * plain, _EQUAL_SAY * clear)

    shift, valence, arousal, conflict = added(text.valence), None, None, 0.0
    if voice.valence is not None:
        valence = bounded(voice.valence - text.weight * weights.discount * plain * heard + shift)
        said = text.weight * text.valence
        if voice.valence * said < 0 and min(abs(voice.valence), abs(said)) >= _OPPOSED:
            conflict = abs(voice.valence - _EQUAL_SAY * said)
    if voice.arousal is not None:
        arousal = bounded(voice.arousal + _AROUSAL_SHARE * added(text.arousal))
    return Fused(VoiceScores(valence=valence, arousal=arousal), shift, conflict)
