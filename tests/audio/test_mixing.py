import numpy as np
import pytest

from streamer.audio.conditioning import Conditioner
from streamer.audio.mixing import Mixer


def mixed(*channels):
    return Mixer(len(channels)).push(np.column_stack(channels).astype(np.float32))[:, 0]


@pytest.mark.parametrize("quiet", [0.1, 0.01])
def test_a_loud_side_does_not_turn_down_the_quiet_sides_next_turn(speech, quiet):
    near, far = np.pad(speech, (0, len(speech))), np.pad(quiet * speech, (len(speech), 0))
    turn = slice(len(speech) + 16000, None)
    gain = mixed(near, far)[turn] @ far[turn] / (far[turn] @ far[turn])
    assert 0.5 - 1e-3 <= gain <= 1 + 1e-3


@pytest.mark.parametrize("delay", [0, 3, 10, 40])
def test_two_microphones_in_one_room_give_the_plain_mean(speech, delay):
    other = 0.6 * np.roll(speech, delay)
    assert mixed(speech, other)[100:] == pytest.approx((speech + other)[100:] / 2, abs=1e-4)


def test_opposite_phase_and_unused_channels_cost_no_level(speech):
    for channels in ((speech, -speech), (0 * speech, speech, -speech), (speech, *[0 * speech] * 7)):
        assert mixed(*channels).std() == pytest.approx(speech.std(), rel=0.02)


def test_telephone_audio_is_held_back_for_under_10_ms():
    conditioner, heard = Conditioner(8000, 1), 0
    for sent in range(1, 100):
        heard += len(conditioner.push(np.zeros((160, 1), np.float32)))
        assert 320 * sent - heard < 160
