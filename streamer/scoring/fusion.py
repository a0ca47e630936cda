"""Combining what the voice and the words say."""

import math

from streamer.protocol.events import TextScores, VoiceScores, Word

# Paper 1's listeners weighed prosody against words 1:1 for valence and 4:1 for arousal.
# Readers use less of the scale than listeners do, so an equal say is a factor above 1.
_VALENCE_SHARE, _AROUSAL_SHARE = 1.6, 0.4
_NEUTRAL_ZONE = 0.15  # ordinary and misheard sentences score within this
_TRUST_WITHOUT_CONFIDENCE = 0.6
_FULL_SENTENCE = 3  # words; one word is more easily misheard, and says less


def trust(words: list[Word]) -> float:
    """From 0 to 1: how much was said, and how sure the recogniser is of it."""
    known = [word.confidence for word in words if word.confidence is not None]
    sureness = (sum(known) / len(known)) ** 2 if known else _TRUST_WITHOUT_CONFIDENCE
    return round(sureness * min(1, len(words) / _FULL_SENTENCE), 3)


def bounded(score: float) -> float:
    return round(min(1.0, max(-1.0, score)), 3)


def fuse(voice: VoiceScores, text: TextScores | None) -> VoiceScores:
    """Words add to the voice, so neutral or doubtful ones leave it as it is."""
    if text is None:
        return voice

    def add(heard: float | None, said: float, share: float) -> float | None:
        beyond_neutral = math.copysign(max(0, abs(said) - _NEUTRAL_ZONE), said)
        return None if heard is None else bounded(heard + share * text.weight * beyond_neutral)

    return VoiceScores(
        valence=add(voice.valence, text.valence, _VALENCE_SHARE),
        arousal=add(voice.arousal, text.arousal, _AROUSAL_SHARE),
    )
