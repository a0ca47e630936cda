"""A simulated sound card, whose true timing is known."""

import numpy as np
import pytest

from streamer.audio.pieces import Lost
from streamer.capture.losses import OVERRUN, LossDetector
from streamer.capture.ring import RingBuffer
from streamer.capture.source import Block
from streamer.pipeline.timeline import Timeline
from streamer.support.clocks import Moment

RATE, BLOCK = 48000, 4800
EPOCH = 1.8e9


def capture(ppm, faults, seconds):
    """The errors of the UTC given to each second of audio, and the losses that were reported.

    `faults` maps a block's number to (kind, seconds).
    """
    rng, detector, timeline = np.random.default_rng(0), LossDetector(RATE), Timeline()
    steady, utc_lead, stalled_until, position = 100.0, EPOCH, 0, 0
    truths, errors, losses, pending = [], [], [], []
    for number in range(int(seconds * RATE / BLOCK)):
        kind, amount = faults.get(number, (None, 0))
        steady += amount * (kind in ("overrun", "suspend"))
        utc_lead += amount * (kind == "step")
        if kind == "overrun":
            detector.expect_loss(OVERRUN)
        if kind == "stall":
            stalled_until = steady + amount
        steady += BLOCK / RATE / (1 + ppm / 1e6)
        truths.append(steady + utc_lead)
        arrival = max(steady, stalled_until) + rng.exponential(0.006)
        for item in detector.push(Block(np.zeros((BLOCK, 0)), Moment(arrival, arrival + utc_lead))):
            if isinstance(item, Lost):
                position += item.frames
                losses.append(item.frames / RATE)
                continue
            for _ in range(len(item.samples) // BLOCK):
                position += BLOCK
                pending.append((position / RATE - 0.05, truths.pop(0) - 0.05))
            timeline.tie(position / RATE, item.captured)
            while pending[0][0] < position / RATE - 0.4:  # as an utterance is stamped after its end
                at, truth = pending.pop(0)
                errors.append(timeline.utc(at) - truth)
    return np.abs(errors), losses


@pytest.mark.parametrize("ppm", [-200, 200])
def test_utc_stays_within_20_ms_for_an_hour_across_every_fault(ppm):
    faults = {
        3000: ("overrun", 0.06),
        9000: ("overrun", 2.5),
        15000: ("step", -3600),
        21000: ("suspend", 7200),
        27000: ("stall", 3),
    }
    errors, losses = capture(ppm, faults, 3600)
    assert len(errors) > 35_000
    assert errors.max() < 0.02
    assert losses == pytest.approx([0.06, 2.5, 7200], abs=0.01)


def test_the_ring_keeps_the_newest_audio_and_counts_the_rest():
    ring, ramp = RingBuffer(10, 1), np.arange(40, dtype=np.float32)[:, None]
    ring.write(ramp[:7], 1)
    assert ring.read()[1].tolist() == ramp[:7].tolist()
    ring.write(ramp[7:15], 2)
    ring.write(ramp[15:], 3)
    lost, samples, stamp = ring.read()
    assert (lost, samples.tolist(), stamp) == (23, ramp[30:].tolist(), 3)
