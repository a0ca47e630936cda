"""Speakers in the exports and the report."""

import io

import pandas
import parselmouth
import pytest
import soundfile
import webvtt
from parselmouth.praat import call

from streamer import load_session
from tests.rigs import affect, analyzed


@pytest.fixture(scope="module")
def talk(dialogue, tmp_path_factory):
    folder = tmp_path_factory.mktemp("talk")
    soundfile.write(folder / "our talk.wav", dialogue, 16000)
    analyzed(folder / "our talk.wav", "--speakers", 2, "--record", folder)
    return folder


def exported(talk, kind):
    return affect("export", talk, "--format", kind, "-o", "-").stdout


def test_the_tables_name_the_speakers(talk):
    rows, series, people = (
        pandas.read_csv(io.StringIO(exported(talk, kind))) for kind in ("csv", "series", "speakers")
    )
    assert rows.speaker.tolist() == ["S1", "S2"] * 2
    assert set(series.valence_S2.dropna()) == set(rows.valence[1::2])
    talked = (rows.end - rows.start).groupby(rows.speaker).sum()
    assert people.talk_seconds.tolist() == pytest.approx(talked.tolist(), abs=0.01)


def test_each_speaker_has_tiers_a_voice_tag_and_rttm_lines(talk, tmp_path):
    (path := tmp_path / "a.TextGrid").write_text(exported(talk, "textgrid"))
    grid = parselmouth.read(str(path))
    assert [call(grid, "Get tier name", k) for k in (1, 4)] == ["utterances-S1", "utterances-S2"]
    assert [cue.voice for cue in webvtt.from_string(exported(talk, "vtt"))] == ["S1", "S2"] * 2
    second = load_session(talk).utterances[1]
    span = f"{second.start:.3f} {second.end - second.start:.3f}"
    line = f"SPEAKER our_talk 1 {span} <NA> <NA> S2 <NA> <NA>"
    assert exported(talk, "rttm").splitlines()[1] == line


def test_a_session_that_was_cut_short_gets_the_same_summary(talk):
    whole, cut = load_session(talk), load_session(talk)
    del cut.events[-2:]
    assert cut.summary is not whole.summary
    assert cut.summary.speakers == whole.summary.speakers


def test_the_report_sums_up_each_speaker(talk, tmp_path, open_page):
    affect("report", talk, "-o", tmp_path / "a.html")
    page = open_page((tmp_path / "a.html").as_uri())
    assert page.locator(".speaker .dot").all_inner_texts() == ["S1", "S2"]
    assert "S2" in page.locator(".row").nth(1).text_content()
