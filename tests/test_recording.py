import json
import os
import stat
import subprocess
import time
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from streamer import AffectError, Settings, load_session
from streamer.capture.source import Block, Lost, Moment
from streamer.pipeline.session import RunningSession
from streamer.pipeline.timeline import parse_iso
from streamer.protocol.controls import Pause, Resume
from streamer.recording.format import Recording
from tests import rigs
from tests.rigs import (
    affect,
    analyzed,
    finals,
    json_lines,
    of_type,
    pcm,
    receive_until,
    running,
    voices,
)

FIXTURE = Path(__file__).parent / "fixtures/session-1"


def recorded_events(folder):
    return json.loads(msgspec.json.encode(load_session(folder).events))


def test_each_run_gets_a_private_folder_and_no_audio_unless_asked(speech_file, tmp_path):
    printed = analyzed(speech_file, "--record", tmp_path)
    assert recorded_events(tmp_path) == printed
    analyzed(speech_file, "--record", tmp_path)
    assert (
        sorted(path.name for path in tmp_path.glob("*/*"))
        == ["events.jsonl"] * 2 + ["header.json"] * 2
    )
    assert all(not stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*"))
    with pytest.raises(AffectError, match="2 sessions"):
        load_session(tmp_path)


def test_kept_audio_gives_the_same_utterances_again_across_gaps_and_pauses(
    engine, speech, tmp_path
):
    stereo = soxr.resample(np.column_stack((speech, -speech)), 16000, 44100)
    recording = Recording(tmp_path, keep_audio=True)
    session = RunningSession(
        engine, Settings(), source="test", rate=44100, channels=2, recording=recording
    )

    def play():
        for piece in np.array_split(stereo, 50):
            steady = 100 + session.analyzer.position + len(piece) / 44100
            session.take(Block(piece, Moment(steady, steady + 1.8e9)))

    play()
    session.take(Lost(50 * 44100 + 17, "overrun", ""))
    play()
    session.control(Pause())
    play()
    session.control(Resume())
    play()
    session.end("finished")

    stored = load_session(tmp_path)
    assert [gap.code for gap in stored.gaps] == ["overrun", "paused"]
    assert len(stored.utterances) == 6
    assert voices(analyzed(stored.audio)).tolist() == voices(recorded_events(tmp_path)).tolist()
    samples, rate = soundfile.read(stored.audio)
    assert len(samples) / rate == pytest.approx(stored.duration, abs=0.001)
    pause = stored.gaps[1]
    assert (
        np.abs(samples[int((pause.start + 0.01) * rate) : int((pause.end - 0.01) * rate)]).max()
        < 1e-6
    )
    for each in stored.utterances:
        assert parse_iso(each.end_time) - 1.8e9 - 100 == pytest.approx(each.end, abs=0.002)


def test_audio_still_buffered_when_a_pause_ends_is_not_heard(engine, speech):
    session = RunningSession(engine, Settings(), source="test", rate=16000, channels=1)
    session.control(Pause(), Moment(10, 10))
    session.control(Resume(), Moment(15, 15))
    events = session.take(Block(speech, Moment(*[10 + len(speech) / 16000] * 2))) + session.end(
        "finished"
    )
    assert [event.start >= 5 for event in events if event.type == "utterance"] == [True]


def test_private_sessions_keep_neither_words_nor_intelligible_audio(speech_file, speech, tmp_path):
    analyzed(speech_file, "--asr", "sphinx", "--private", "--record", tmp_path, "--keep-audio")
    stored = load_session(tmp_path)
    assert "station" not in (stored.path / "events.jsonl").read_text()
    assert (stored.header.audio, soundfile.info(stored.audio).frames) == (
        "delexicalised",
        len(speech),
    )
    heard = finals(analyzed(stored.audio, "--asr", "sphinx", "--whole"))[0]["text"].split()
    assert not {"computer", "monitor", "train", "station", "road"} & set(heard)


@pytest.mark.parametrize("seen", [1, 4])
def test_after_kill_9_all_that_a_client_saw_is_there(demo, tmp_path, seen):
    soundfile.write(tmp_path / "in.wav", np.tile(demo, 10), 16000)
    arguments = "monitor", "--input", "-", "--asr", "none", "--record", tmp_path, "--keep-audio"
    with (
        (tmp_path / "in.wav").open("rb") as audio,
        running(*arguments, stdin=audio) as monitor,
        monitor.open() as viewer,
    ):
        events = receive_until(viewer, lambda events: len(finals(events)) == seen)
        monitor.process.kill()
        monitor.process.wait()
    stored = load_session(tmp_path)
    assert finals(recorded_events(tmp_path))[:seen] == finals(events)
    assert soundfile.info(stored.audio).duration >= stored.duration - 1
    assert "no end" in stored.problems[0]
    assert affect("report", tmp_path, "-o", tmp_path / "report.html").returncode == 0


def test_a_full_disk_is_reported_and_the_monitor_goes_on(private_mounts, speech_file, tmp_path):
    script = 'mount -t tmpfs -o size=128k none "$0" && exec "$@"'
    arguments = [
        "monitor",
        "--input",
        "-",
        "--json",
        "--asr",
        "none",
        "--port",
        "0",
        "--record",
        tmp_path,
        "--keep-audio",
    ]
    command = [*private_mounts, "sh", "-c", script, tmp_path, *rigs.AFFECT, *arguments]
    done = subprocess.run(command, input=speech_file.read_bytes(), capture_output=True)
    events = json_lines(done.stdout)
    (error,) = of_type(events, "error")
    assert "No space left" in error["message"]
    assert [each["seq"] > error["seq"] for each in finals(events)] == [True, True]
    assert of_type(events, "status")[0]["recording"] is False
    assert done.returncode == 1


def test_a_served_stream_is_recorded_with_its_markers_and_its_name_is_no_path(speech, tmp_path):
    with (
        running("serve", "--asr", "none", "--record", tmp_path / "all") as server,
        server.open("/stream?name=../../out") as stream,
    ):
        for message in (pcm(speech), '{"type": "marker", "label": "here"}', '{"type": "end"}'):
            stream.send(message)
        receive_until(stream, "session.end")
    stored = load_session(tmp_path / "all")
    assert [(marker.label, marker.at) for marker in stored.markers] == [
        ("here", round(len(speech) / 16000, 3))
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["all"]
    assert "out" not in stored.path.name


def test_a_session_of_format_1_opens_whole():
    stored = load_session(FIXTURE)
    assert not stored.problems
    logged = json_lines((FIXTURE / "events.jsonl").read_text(encoding="utf-8"))
    for written, read in zip(logged, recorded_events(FIXTURE), strict=True):
        assert written.items() <= read.items()
    frame = pd.DataFrame(stored.table())
    assert len(frame) == len(stored.utterances) >= 2
    assert frame.valence.dtype == frame.p_anger.dtype == float
    assert soundfile.info(stored.audio).duration == pytest.approx(stored.duration, abs=0.001)


def test_a_replay_gives_the_recorded_events():
    done = affect("replay", FIXTURE, "--speed", 100, "--json", "--port", 0)
    assert json_lines(done.stdout) == recorded_events(FIXTURE)


def test_a_replay_can_be_paused_moved_and_sped_up_over_the_websocket():
    with running("replay", FIXTURE, "--speed", 0.1) as replay, replay.open() as viewer:
        viewer.send('{"type": "pause"}')
        receive_until(viewer, lambda events: events[-1].get("paused"))
        viewer.send('{"type": "seek", "to": 5}')
        events = receive_until(viewer, lambda events: events[-1].get("at") == 5)
        assert [each["id"] for each in finals(events)] == [0]
        viewer.send('{"type": "speed", "factor": 50}')
        viewer.send('{"type": "resume"}')
        assert finals(receive_until(viewer, "session.end"))


def test_lsl_samples_carry_the_time_of_the_speech(speech, tmp_path, monkeypatch):
    config = tmp_path / "lsl_api.cfg"
    config.write_text(
        "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\n"
        "MachineAddresses = {127.0.0.1}\n[lab]\nKnownPeers = {127.0.0.1}\n"
        f"SessionID = {os.getpid()}\n"
        "[log]\nlevel = -3\n"
    )
    monkeypatch.setenv("LSLAPICFG", str(config))
    import pylsl

    with (
        running("monitor", "--input", "-", "--rate", 16000, "--asr", "none", "--lsl") as monitor,
        monitor.open() as viewer,
    ):
        scores, markers = (
            pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=30)[0])
            for name in ("affect", "affect-markers")
        )
        scores.open_stream(30)
        markers.open_stream(30)
        monitor.process.stdin.write(pcm(speech))
        monitor.process.stdin.flush()
        spoken = receive_until(viewer, "utterance")[-1]
        viewer.send('{"type": "marker", "label": "stimulus"}')
        sample, stamp = scores.pull_sample(30)
        assert markers.pull_sample(30)[0] == ["stimulus"]
    assert sample == pytest.approx(
        [spoken["valence"], spoken["arousal"], spoken["end"] - spoken["start"], 0], abs=1e-5
    )
    assert stamp - pylsl.local_clock() + time.time() == pytest.approx(
        parse_iso(spoken["time"]), abs=0.05
    )
