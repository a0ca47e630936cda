"""Each export is read back by a reader that is not ours."""

import html

import numpy as np
import pandas as pd
import parselmouth
import pytest
import webvtt
from parselmouth.praat import call

from streamer import load_session
from tests.rigs import HOSTILE, affect, analyzed

FLAT = " ".join(HOSTILE.split())


@pytest.fixture
def exported(session, tmp_path):
    def export(kind, *options):
        done = affect("export", session.path, "--format", kind, "-o", tmp_path / kind, *options)
        assert done.returncode == 0, done.stderr
        return tmp_path / kind

    return export


def test_csv_has_a_row_per_utterance_and_no_formulas(session, exported):
    frame = pd.read_csv(exported("csv"), parse_dates=["time"])
    assert frame.valence.tolist() == [each.valence for each in session.utterances]
    assert frame.text.tolist() == [f"'{HOSTILE}", *(each.text for each in session.utterances[1:])]
    assert str(frame.time.dt.tz) == "UTC"


def test_a_series_is_regular_and_empty_where_no_one_speaks(session, exported):
    frame = pd.read_csv(exported("series", "--rate", 25), parse_dates=["time"])
    assert np.diff(frame.seconds) == pytest.approx(0.04)
    assert frame.time.diff().dt.total_seconds()[1:].to_numpy() == pytest.approx(0.04, abs=0.01)
    spoken = np.zeros(len(frame), bool)
    for each in session.utterances:
        spoken |= (inside := frame.seconds.between(each.start, each.end, "left"))
        assert (frame.arousal[inside] == each.arousal).all()
    assert (frame.valence.notna() == spoken).all()


def test_praat_reads_the_textgrid(session, exported):
    grid, first = parselmouth.read(str(exported("textgrid"))), session.utterances[0]
    assert [call(grid, "Get tier name", n) for n in (1, 2, 3, 4)] == [
        "utterances",
        "words",
        "affect",
        "markers",
    ]
    assert (
        call(grid, "Get label of interval", 1, 2) == call(grid, "Get label of point", 4, 1) == FLAT
    )
    assert call(grid, "Get end time of interval", 1, 2) == first.end
    for word in first.words:
        interval = call(grid, "Get interval at time", 2, (word.start + word.end) / 2)
        assert call(grid, "Get label of interval", 2, interval) == word.word


def test_subtitles_hold_no_markup(session, exported):
    cues = webvtt.read(exported("vtt"))
    assert len(cues) == len(session.utterances) + len(session.markers)
    assert html.unescape(cues[0].text).startswith(FLAT)
    assert cues[0].end == f"00:00:{session.utterances[0].end:06.3f}"


def test_audacity_labels_are_three_columns(session, exported):
    labels = pd.read_csv(exported("audacity"), sep="\t", names=["start", "end", "text"], quoting=3)
    assert labels[labels.start == labels.end].text.tolist() == [FLAT]
    assert labels[labels.start < labels.end].end.tolist() == [
        each.end for each in session.utterances
    ]


def test_an_export_never_overwrites_its_session(session):
    done = affect("export", session.path, "--format", "csv", "-o", session.path / "events.jsonl")
    assert done.returncode == 2
    assert not load_session(session.path).problems


@pytest.mark.parametrize("kind", ["csv", "series", "textgrid", "vtt", "audacity"])
def test_a_session_without_speech_exports(tmp_path, kind):
    analyzed("-", "--rate", 16000, "--record", tmp_path, input="\0" * 8000)
    assert affect("export", tmp_path, "--format", kind, "-o", tmp_path / "out").returncode == 0
