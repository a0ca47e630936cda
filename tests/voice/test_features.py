import numpy as np
import pytest
from scipy import stats

from streamer.voice.features import cleanup, curves, moments
from streamer.voice.features.sets import Features
from streamer.voice.features.speech import Speech

PAPERS = "hm+moments+fda+gamma+flatness+contour1+contour2+contour3"


def test_features_do_not_depend_on_the_gain(speech):
    features = Features(PAPERS)
    loud, quiet = (features.extract_clip(speech * gain, None)[0] for gain in (1, 1 / 32))
    assert quiet == pytest.approx(loud, rel=0.01, abs=0.01)


@pytest.mark.parametrize(
    "samples", [np.zeros(8000), np.full(1, 0.1), np.random.default_rng(0).normal(0, 0.1, 8000)]
)
def test_what_cannot_be_measured_is_unknown(samples):
    features = Features(PAPERS)
    raw = features.extract_clip(samples.astype(np.float32), None)[0]
    assert np.isnan(raw[0])
    assert not np.isinf(raw).any()


def test_moments_agree_with_scipy():
    values = np.random.default_rng(0).gamma(3, size=500)
    described = dict(zip(moments.COLUMNS, moments.describe(values), strict=False))
    assert described["moments_f0_skewness"] == pytest.approx(stats.skew(values))
    assert described["moments_f0_log_kurtosis"] == pytest.approx(
        np.log(stats.kurtosis(values, fisher=False))
    )
    assert described["moments_f0_mad"] == pytest.approx(stats.median_abs_deviation(values))
    assert described["moments_f0_iqr"] == pytest.approx(stats.iqr(values))


def test_octave_jumps_are_repaired():
    true = np.linspace(7, 7.4, 30)
    jumpy = true + np.repeat([-1, 0, 1, 0], [4, 10, 5, 11])
    assert cleanup.repair_octave_jumps(jumpy, np.arange(30)) == pytest.approx(true)


def test_a_contour_keeps_only_its_lowest_frequencies(speech):
    spectrum = np.abs(np.fft.rfft(curves.low_frequency_contour(Speech.of(speech), "energy", 2)))
    assert spectrum[:3].min() > 1
    assert spectrum[3:].max() < 0.01


def test_a_set_is_the_same_alone_and_beside_the_encoder(speech, engine):
    both = Features("hm+encoder").extract_clip(speech, engine.encoder)[0]
    alone = [Features(name).extract_clip(speech, engine.encoder)[0] for name in ("hm", "encoder")]
    assert both.tolist() == np.concatenate(alone).tolist()
