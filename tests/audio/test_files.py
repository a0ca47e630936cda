import shutil
import subprocess

import msgspec
import numpy as np
import pytest
import soundfile

import streamer
from streamer import AffectError
from streamer.audio.clips import read_clip
from streamer.audio.files import AudioFile
from streamer.audio.folders import survey
from tests.rigs import (
    affect,
    analyzed,
    finals,
    json_lines,
    of_type,
    voices,
)


def test_start_and_end_cut_the_right_samples(tmp_path, demo):
    soundfile.write(tmp_path / "long.flac", np.round(demo * 32768).astype(np.int16), 16000)
    with AudioFile(tmp_path / "long.flac") as file:
        assert (
            np.concatenate(list(file.blocks(start=20.5, end=22)))[:, 0].tolist()
            == demo[328_000:352_000].tolist()
        )
    assert len(read_clip(tmp_path / "long.flac", start=1, end=2.5)) == 24000


@pytest.fixture
def ffmpeg(require, speech_file, tmp_path):
    """Makes a file with FFmpeg's own command. SPEECH is the speech, FILM half a minute of black."""
    program = require(shutil.which("ffmpeg"), "ffmpeg")
    inputs = {
        "SPEECH": ["-i", speech_file],
        "FILM": ["-f", "lavfi", "-i", "color=black:32x32:25:30"],
        "TONE": ["-f", "lavfi", "-i", "sine=440:d=9"],
    }

    def make(name, recipe):
        arguments = [each for word in recipe.split() for each in inputs.get(word, [word])]
        subprocess.run([program, "-v", "error", *arguments, tmp_path / name], check=True)
        return tmp_path / name

    return make


def events_of(path, **options):
    return msgspec.to_builtins(list(streamer.analyze(path, **options)))


def starts(path, **options):
    return voices(events_of(path, **options))[:, 0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts", "mov"])
def test_sound_that_starts_late_keeps_its_place_in_the_film(ffmpeg, speech_file, suffix):
    late = ffmpeg(f"late.{suffix}", "FILM -itsoffset 12 SPEECH")
    assert starts(late) == pytest.approx(starts(speech_file) + 12, abs=0.12)
    assert not of_type(events_of(late), "warning")
    assert len(read_clip(late, start=10, end=14)) == pytest.approx(64000, abs=2)
    assert not read_clip(late, start=10, end=11.5).any()


@pytest.mark.parametrize("suffix", ["webm", "ts"])
def test_a_hole_is_a_gap_and_later_speech_keeps_its_time(ffmpeg, speech_file, suffix):
    holed = ffmpeg(f"hole.{suffix}", r"SPEECH -af asetpts=PTS+gte(T\,5)*6/TB")
    (gap,) = of_type(events := events_of(holed), "gap")
    assert (gap["start"], gap["end"]) == pytest.approx((5, 11), abs=0.2)
    assert events[-1]["lost"] == pytest.approx(6, abs=0.1)
    assert starts(holed) == pytest.approx(starts(speech_file) + np.array([0, 6]), abs=0.12)


@pytest.mark.parametrize(
    ("suffix", "second"),
    [("mp3", ""), ("mp3", "-ar 44100 -ac 2"), ("aac", "-ac 2"), ("ts", "-ar 48000"), ("opus", "")],
)
def test_joined_files_are_read_to_the_end_whatever_changes(
    ffmpeg, speech, speech_file, suffix, second
):
    joined = ffmpeg(f"a.{suffix}", "SPEECH")
    joined.write_bytes(joined.read_bytes() + ffmpeg(f"b.{suffix}", f"SPEECH {second}").read_bytes())
    once = starts(speech_file)
    assert starts(joined) == pytest.approx([*once, *once + len(speech) / 16000], abs=0.3)


def test_a_damaged_packet_costs_only_itself_and_is_reported(ffmpeg, speech_file):
    path = ffmpeg("bad.flac", "SPEECH")
    data = bytearray(path.read_bytes())
    data[20_000:20_600] = bytes(range(200)) * 3
    path.write_bytes(data)
    done = affect("analyze", path, "--asr", "none")
    events = json_lines(done.stdout)
    assert [gap["code"] for gap in of_type(events, "gap")] == ["damaged"]
    assert voices(events)[-1, :2] == pytest.approx(voices(events_of(speech_file))[-1, :2], abs=0.04)
    assert "cannot be decoded" in done.stderr


def test_the_default_track_is_heard_unless_another_is_named(ffmpeg):
    path = ffmpeg(
        "two.mp4", "TONE SPEECH -map 0 -map 1 -disposition:a:0 0 -disposition:a:1 default"
    )
    assert len(starts(path)) == 2
    assert not finals(analyzed(path, "--track", 0))
    with pytest.raises(AffectError, match="no sound track 2: it has 2"):
        events_of(path, track=2)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", ""),
        ("a.flac", ""),
        ("a.mp3", ""),
        ("a.aiff", ""),
        ("a.mka", ""),
        ("a.m4a", "-movflags faststart"),
    ],
)
def test_a_file_shorter_than_its_header_is_reported(ffmpeg, name, options):
    path = ffmpeg(name, f"SPEECH {options}")
    assert events_of(path)[-1]["reason"] == "finished"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    events = events_of(path)
    assert [each["code"] for each in of_type(events, "warning")] == ["cut_short"]
    assert (events[-1]["reason"], events[-1]["duration"]) == (
        "cut_short",
        pytest.approx(5.7, abs=1),
    )


def test_a_folder_is_read_by_what_its_files_hold(ffmpeg, tmp_path):
    for suffix in ("m4v", "mts", "mpg", "wmv", "m4b", "mka", "flv", "ts", "aac", "ac3"):
        ffmpeg(f"talk.{suffix}", "SPEECH -ar 44100")
    ffmpeg("vbr.mp3", "SPEECH -q:a 4 -write_xing 0").rename(tmp_path / "no extension")
    ffmpeg("cover.png", "FILM -frames 1")
    (tmp_path / "notes.txt").write_text("Recorded on Monday.\n" * 100)
    (tmp_path / "broken.wav").write_text("nothing")
    done = affect("analyze", tmp_path, "--asr", "none")
    ends = of_type(json_lines(done.stdout), "session.end")
    assert [(each["utterances"], each["reason"]) for each in ends] == [(2, "finished")] * 11
    assert done.stderr.splitlines()[-1].startswith("11 done, 1 failed, 2 not media.")
    assert [path.name for path in survey([tmp_path]).not_media] == ["cover.png", "notes.txt"]


def test_a_silent_file_is_not_blamed_on_a_microphone_and_an_empty_one_fails(tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(80000), 16000)
    (warning,) = of_type(events_of(tmp_path / "silent.wav"), "warning")
    assert warning["code"] == "digital_silence"
    assert "icrophone" not in warning["message"]
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 16000)
    with pytest.raises(AffectError, match="no audio"):
        events_of(tmp_path / "empty.wav")
