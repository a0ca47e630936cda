"""No command destroys a file."""

import io
import shutil

import pytest
import soundfile

from streamer import load_session
from tests.rigs import FIXTURE, affect, analyzed, assert_refused


@pytest.mark.parametrize("command", ["delexicalize", "export", "report", "calibrate"])
def test_a_file_that_exists_is_kept_and_an_input_is_kept_even_by_force(
    command, speech_file, tmp_path
):
    talk = shutil.copy(speech_file, tmp_path / "talk.wav")
    session = shutil.copytree(FIXTURE, tmp_path / "session")
    arguments, own = {
        "delexicalize": ([talk], talk),
        "export": ([session, "--format", "vtt", "-o"], session / "events.jsonl"),
        "report": ([session, "-o"], session / "audio.wav"),
        "calibrate": ([talk, "-o"], talk),
    }[command]
    (other := tmp_path / "other.wav").write_text("mine")
    (link := tmp_path / "link.wav").symlink_to(own)
    before = own.read_bytes()
    assert_refused(affect(command, *arguments, other), "exists", "--force")
    assert_refused(affect(command, *arguments, link, "--force"), "overwrite", status=2)
    assert (other.read_text(), own.read_bytes()) == ("mine", before)


def test_force_replaces_a_result_but_not_the_recording_that_was_analysed(speech_file, tmp_path):
    talk = shutil.copy(speech_file, tmp_path / "talk.wav")
    analyzed(talk, "--record", tmp_path / "kept")
    export = "export", tmp_path / "kept", "--format", "vtt", "--force", "-o"
    assert_refused(affect(*export, talk), "overwrite", status=2)
    (tmp_path / "old.vtt").write_text("old")
    assert affect(*export, tmp_path / "old.vtt").returncode == 0
    assert (tmp_path / "old.vtt").read_text().startswith("WEBVTT")


def test_a_dash_is_standard_output(speech, speech_file, tmp_path):
    grid = affect("export", FIXTURE, "--format", "textgrid", "-o", "-", cwd=tmp_path).stdout
    sound = affect("delexicalize", speech_file, "-", cwd=tmp_path, text=False).stdout
    assert grid.startswith('File type = "ooTextFile"')
    assert soundfile.info(io.BytesIO(sound)).frames == len(speech)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kept", [0, 20, 44])
def test_damaged_audio_does_not_stop_the_report(tmp_path, kept):
    session = load_session(shutil.copytree(FIXTURE, tmp_path / "session"))
    session.audio.write_bytes(session.audio.read_bytes()[:kept])
    done = affect("report", session.path, "-o", "-")
    assert session.utterances[1].text in done.stdout
    assert (done.returncode, "audio.wav is damaged" in done.stderr) == (0, True)
