import os
import time

import pytest

from streamer.support.clocks import parse_iso
from tests.rigs import (
    pcm,
    receive_until,
    running,
)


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
