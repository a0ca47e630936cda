import pytest

from streamer.protocol.events import TextScores, VoiceScores, Word
from streamer.scoring.fusion import fuse, trust


def test_neutral_or_unsure_words_leave_the_voice_as_it_is():
    voice = VoiceScores(valence=0.6, arousal=-0.4)
    assert fuse(voice, TextScores(valence=0.05, arousal=-0.1, weight=1)) == voice
    assert fuse(voice, TextScores(valence=-0.9, arousal=0.9, weight=0)) == voice
    fused = fuse(voice, TextScores(valence=-0.6, arousal=0.6, weight=1))
    assert voice.valence - fused.valence == pytest.approx(
        4 * (fused.arousal - voice.arousal), abs=0.005
    )
    sure, unsure = (Word(word="x", start=0, end=1, confidence=value) for value in (1, 0.4))
    assert trust([sure] * 5) > trust([sure]) > trust([unsure] * 5) > trust([])
