import numpy as np
import pytest

from streamer.voice.frames.pitch import LOOK_AHEAD, PitchTracker
from streamer.voice.frames.tracker import COLUMN, FrameTracker

TIME = np.arange(32000) / 16000


def frames_of(samples):
    tracker = FrameTracker()
    return np.concatenate((tracker.push(samples.astype(np.float32)), tracker.finish()))


def median(samples, name):
    return np.median(frames_of(samples)[:, COLUMN[name]])


def voice(pitch):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(pitch, TIME.shape)) / 16000
    return 0.1 * sum(np.sin(h * phase + h * h) / h for h in range(1, int(7000 / np.max(pitch))))


def pulses(pitch, jitter=0.0, shimmer=0.0):
    """Damped resonances at known, perturbed times and heights."""
    rng = np.random.default_rng(1)
    signal = np.zeros(len(TIME))
    for onset in np.cumsum(1 + jitter * rng.standard_normal(2 * pitch)) / pitch:
        age = np.maximum(TIME - onset, 0)
        ringing = np.sin(2 * np.pi * 600 * age) + 0.4 * np.sin(2 * np.pi * 1300 * age)
        signal += (1 + shimmer * rng.standard_normal()) * np.exp(-age * 700) * ringing
    return 0.2 * signal


@pytest.mark.parametrize("pitch", [58, 80, 120, 220, 440, 1000])
def test_pitch_covers_deep_voices_children_and_shouts(pitch):
    assert median(voice(pitch), "f0") == pytest.approx(pitch, rel=0.01)


def test_a_voice_as_deep_as_hum_is_told_by_its_unsteadiness():
    assert median(pulses(52, jitter=0.01, shimmer=0.03), "f0") == pytest.approx(52, rel=0.03)


def test_a_glide_is_followed_at_the_frames_centres():
    truth = 100 * 2**TIME
    found = frames_of(voice(truth))[:, COLUMN["f0"]]
    assert found[5:-5] == pytest.approx(truth[::160][5:-5], rel=0.005)


@pytest.mark.parametrize("mains", [50, 60])
def test_hum_is_no_voice(mains):
    hum = 0.02 * sum(np.sin(2 * np.pi * mains * h * TIME) / h for h in range(1, 8))
    hiss = np.random.default_rng(0).normal(0, 1e-4, len(TIME))
    assert np.mean(frames_of(hum + hiss)[:, COLUMN["f0"]] > 0) < 0.05


def test_noise_and_silence_are_unvoiced():
    noise = np.random.default_rng(0).normal(0, 0.1, 32000)
    assert np.mean(frames_of(noise)[:, COLUMN["f0"]] > 0) < 0.02
    silent = frames_of(np.zeros(8000))
    assert np.isfinite(silent).all()
    assert not silent[:, COLUMN["f0"]].any()


@pytest.mark.parametrize("pitch", [90, 150, 300])
@pytest.mark.parametrize("ratio", [5, 15, 25])
def test_hnr_is_that_of_the_added_noise(pitch, ratio):
    clean = voice(pitch)
    noise = np.random.default_rng(0).normal(0, clean.std() * 10 ** (-ratio / 20), len(clean))
    assert median(clean + noise, "hnr") == pytest.approx(ratio, abs=1)


def test_h12_is_the_ratio_of_the_first_two_harmonics():
    assert median(voice(170), "h12") == pytest.approx(6.02, abs=0.1)


@pytest.mark.parametrize("pitch", [110, 210])
@pytest.mark.parametrize(
    ("name", "value"), [("jitter", 0.005), ("jitter", 0.02), ("shimmer", 0.03), ("shimmer", 0.1)]
)
def test_jitter_and_shimmer_are_recovered(pitch, name, value):
    assert median(pulses(pitch, **{name: value}), name) == pytest.approx(value, rel=0.2)
    assert median(pulses(pitch), name) < value / 3


def test_the_look_ahead_is_at_most_100_ms():
    assert LOOK_AHEAD <= 1600
    assert len(PitchTracker().push(np.zeros(16000 + LOOK_AHEAD, np.float32))) == 101


@pytest.mark.parametrize("length", [1, 160, 161, 5000])
def test_there_is_a_frame_for_each_10_ms_begun(length):
    assert len(frames_of(np.ones(length))) == -(-length // 160)


def test_frames_are_the_same_in_pieces_as_whole(speech):
    tracker = FrameTracker()
    cuts = np.sort(np.random.default_rng(0).integers(len(speech), size=300))
    pieces = [tracker.push(piece) for piece in np.split(speech, cuts)]
    assert np.concatenate([*pieces, tracker.finish()]) == pytest.approx(
        frames_of(speech), rel=1e-3, abs=1e-3
    )
