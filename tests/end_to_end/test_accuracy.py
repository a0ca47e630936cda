"""Floors under the figures that `make accuracy` reports."""

import numpy as np
import parselmouth
import pytest

from streamer import Engine
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from streamer.scoring.text import TextScorer
from streamer.words.lexicon import Lexicon
from tests.measures import front_end, listeners, words
from tests.rigs import utterances


@pytest.mark.parametrize(("condition", "limit"), [("clean", 0.04), ("white noise, 0 dB", 0.048)])
def test_pitch_agrees_with_the_laryngograph(data, condition, limit):
    assert front_end.frame_error(data, "sb", front_end.our_pitch, condition) <= limit


@pytest.mark.parametrize("name", ["trn06", "trn08"])
def test_pitch_is_not_halved_in_a_meeting_room(data, name):
    samples = read_clip(data / f"meetings/{name}.flac")
    praat = parselmouth.Sound(samples, 16000).to_pitch_ac(0.01, 60, pitch_ceiling=800)
    hertz, times = praat.selected_array["frequency"], praat.xs()
    ratios = [
        each.prosody.pitch_hz
        / np.median(hertz[(hertz > 0) & (each.start < times) & (times < each.end)])
        for each in utterances(samples)
    ]
    assert min(ratios) > 0.7
    assert np.median(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("channel", front_end.CHANNELS)
def test_segmentation_is_no_worse_than_sileros(data, channel):
    ours, sileros = (
        front_end.frame_f1(data / "meetings", finder, channel)
        for finder in (front_end.our_spans, front_end.silero_spans)
    )
    assert ours >= sileros


@pytest.mark.parametrize("channel", ["mu-law", "telephone band", "GSM"])
def test_minutes_of_telephone_speech_are_all_found(data, channel):
    chapters = [
        np.concatenate(
            [read_clip(path) for path in sorted(data.glob(f"read-speech/{reader}-*.opus"))]
        )
        for reader in (1737, 7312)
    ]
    kept, wide = front_end.speech_kept(chapters, front_end.our_spans, channel).T
    assert (wide > 60).all()
    assert (kept >= (0.94 if channel == "GSM" else 0.95) * wide).all()


def test_sounds_that_are_not_speech_rarely_give_an_utterance(data):
    fooled, count = front_end.false_alarms(data, front_end.our_spans)
    assert len(fooled) <= 0.07 * count
    assert not set(fooled) & {path.stem for path in find_audio([data / "non-speech/household"])}


def test_the_default_model_agrees_with_listeners(data):
    items, scored = listeners.emotale(data)[0], listeners.as_recorded(data)
    valence, arousal = listeners.correlations(items, listeners.ratings(scored))
    assert valence >= 0.72
    assert arousal >= 0.85
    assert (
        listeners.ratings(scored).std(axis=0) >= 0.75 * listeners.ratings(items).std(axis=0)
    ).all()
    assert listeners.recall_of_four(items, scored) >= 0.55
    assert listeners.recall_of("sadness", items, scored) >= 0.25
    assert all(0.72 <= share <= 0.9 for share in listeners.coverage(data))


def test_the_papers_features_alone_agree_with_listeners(data):
    items, clips = listeners.emotale(data)
    valence, arousal = listeners.correlations(
        items, listeners.ratings(listeners.whole(clips, Engine(model="hm")))
    )
    assert valence >= 0.48
    assert arousal >= 0.78


def test_ordinary_talk_reads_as_ordinary(data):
    _, neutral, anger, valence, arousal = listeners.ordinary(data, "meetings")
    assert neutral >= 0.74
    assert anger <= 0.03
    assert max(abs(valence), abs(arousal)) <= 0.15


def test_the_text_models_agree_with_readers(data):
    assert (
        np.array(words.text_correlations(data, TextScorer(None, sentences=True))) >= (0.77, 0.47)
    ).all()
    lexicon = Lexicon(data / "text/Ratings_Warriner_et_al.csv")
    assert (
        np.array(words.text_correlations(data, TextScorer(lexicon, sentences=False)))
        >= (0.48, 0.28)
    ).all()


def test_delexicalised_speech_loses_its_words_and_keeps_its_arousal(data):
    assert words.content_words_heard(data, lambda samples: samples, step=11) > 0.4
    assert words.content_words_heard(data, words.without_words, step=11) < 0.05
    items, clips = (each[::3] for each in listeners.emotale(data))
    scores = listeners.ratings(listeners.whole(map(words.without_words, clips)))
    assert listeners.correlations(items, scores)[1] >= 0.7


def test_the_recogniser_does_not_disturb_what_the_voice_says(data, moonshine):
    items, clips, plainly = (
        each[::3] for each in (*listeners.emotale(data), listeners.as_recorded(data))
    )
    heard = [  # Danish has a test of its own
        listeners.whole([clip], moonshine)[0] if item.path.name.startswith("EN") else plain
        for item, clip, plain in zip(items, clips, plainly, strict=True)
    ]
    alone, with_words = (
        listeners.correlations(items, listeners.ratings(scored)) for scored in (plainly, heard)
    )
    assert (np.subtract(alone, with_words) <= 0.025).all()
    assert listeners.ordinary(data, "meetings", moonshine)[1] >= 0.72
