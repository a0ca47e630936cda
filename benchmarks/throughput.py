"""Files, beside Praat and openSMILE, and what happens as the input grows."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.common import table
from recipe import corpora
from streamer import Analyzer, Settings
from streamer.audio.clips import read_clip
from streamer.audio.folders import find_audio
from tests.rigs import AFFECT, affect, pcm

EGEMAPS = """import opensmile, pathlib, sys
smile, path = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02), pathlib.Path(sys.argv[1])
for file in sorted(path.iterdir()) if path.is_dir() else [path]:
    print(smile.process_file(str(file)).to_csv())"""
PRAAT = """import parselmouth, sys
pitch = parselmouth.Sound(sys.argv[1]).to_pitch_ac(0.01, 60, pitch_ceiling=800)
print("\\n".join(map("{},{}".format, pitch.xs(), pitch.selected_array["frequency"])))"""


@cache
def clips(data):
    """Read speech of adults and children, with a pause after each clip."""
    found = [
        np.pad(read_clip(p), (0, 6400))
        for p in find_audio([data / "read-speech", data / "children"])
    ]
    return [found[index] for index in np.random.default_rng(0).permutation(len(found))]


def speech_of(data, seconds):
    return np.resize(np.concatenate(clips(data)), int(seconds * 16000))


def cost(command, pieces=()):
    """CPU seconds, wall seconds, and the memory in MB of all its processes, sampled as it runs."""
    began, memory = time.monotonic(), [0.0]
    process = psutil.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    def sample():
        with suppress(psutil.Error):
            memory.append(
                sum(p.memory_info().rss for p in (process, *process.children(True))) / 1e6
            )

    for piece in pieces:
        process.stdin.write(piece)
        sample()
    process.stdin.close()
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        time.sleep(0.005 if time.monotonic() - began < 2 else 0.2)
        if time.monotonic() - began > 2 and not pieces:
            sample()
    if ended[1]:
        sys.exit(f"{command} failed")
    return ended[2].ru_utime + ended[2].ru_stime, time.monotonic() - began, memory


def files(data):
    with tempfile.TemporaryDirectory() as name:
        hour, short, many = Path(name, "hour.wav"), Path(name, "short.wav"), Path(name, "many")
        soundfile.write(hour, speech := speech_of(data, 3600), 16000)
        soundfile.write(short, speech[:48000], 16000)
        many.mkdir()
        for number in range(1000):
            soundfile.write(many / f"{number}.wav", speech[number * 48000 :][:48000], 16000)
        affect("analyze", short, "--asr", "none")  # the first run compiles

        rows = []
        for title, path in (
            ("one hour", hour),
            ("1,000 files of 3 s", many),
            ("one file of 3 s", short),
        ):
            peer = cost([sys.executable, "-c", EGEMAPS, path])[0]
            for command in (["features", "--set", "hm"], ["analyze", "--asr", "none"]):
                ours = cost([*AFFECT, *command, "--jobs", 1, path])[0]
                rows.append([f"`{' '.join(command)}`", title, ours, "eGeMAPS", peer])
            if path.is_file():
                ours, peer = (
                    cost([*AFFECT, "pitch", path])[0],
                    cost([sys.executable, "-c", PRAAT, path])[0],
                )
                rows.append(["`pitch`", title, ours, "Praat", peer])
    table(
        ["command", "input", "CPU s", "peer", "its CPU s", "times as fast"],
        (
            [a, b, f"{ours:.1f}", c, f"{peer:.1f}", f"{peer / ours:.1f}"]
            for a, b, ours, c, peer in rows
        ),
    )


def python(data):
    """Through `Analyzer.feed`, in blocks of 20 ms, with estimates."""
    speech, rows = speech_of(data, 300), []
    for longest in (3, 15, 60):
        analyzer = Analyzer(
            settings=Settings(
                levels=True, max_utterance=longest, min_pause=0.3 if longest < 60 else 2
            )
        )
        analyzer.feed(speech[:80000])
        began = time.process_time()
        for block in speech.reshape(-1, 320):
            analyzer.feed(block)
        rows.append([longest, f"{(time.process_time() - began) / 0.3:.1f}"])
    table(["longest utterance, s", "CPU ms a second"], rows)


def closing(data):
    """The work left when an utterance ends."""
    speech, rows = speech_of(data, 200), []
    settings = Settings(max_utterance=120, min_pause=5, estimates=False)
    for seconds in (2, 6, 14, 60, 110):
        waits = []
        for start in range(0, 90, 10):
            analyzer = Analyzer(settings=settings)
            analyzer.feed(speech[start * 16000 :][: seconds * 16000])
            began = time.perf_counter()
            analyzer.flush()
            waits.append(1000 * (time.perf_counter() - began))
        rows.append([seconds, f"{np.median(waits):.0f}", f"{max(waits):.0f}"])
    table(["utterance, s", "ms to close it, median", "most"], rows)


def hours(data):
    """With the speakers told apart, which is what could grow."""
    minutes, rows = [pcm(piece) for piece in speech_of(data, 600).reshape(10, -1)], []
    options = ["--rate", 16000, "--asr", "none", "--speakers", "auto", "--speaker-model", "bundled"]
    for count in (1, 10):
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(minutes * 6 * count)
            file.flush()
            script = 'exec "$@" < "$0"'
            seconds, _, memory = cost(
                ["sh", "-c", script, file.name, *AFFECT, "analyze", "-", *options]
            )
        rows.append([count, f"{seconds:.0f}", f"{max(memory):.0f}"])
    table(["hours of speech, `analyze --speakers auto`", "CPU s", "MB"], rows)


def soak(data):
    """Eight hours through `monitor` with the recogniser, with three seconds of speech a minute."""
    hiss = np.random.default_rng(0).normal(0, 1e-3, 57 * 16000)
    minutes = (pcm(np.append(piece, hiss)) for piece in speech_of(data, 3 * 480).reshape(480, -1))
    memory = cost(
        [*AFFECT, "monitor", "--input", "-", "--rate", 16000, "--json", "--port", 0], minutes
    )[2]
    table(
        ["hour", *map(str, range(1, 9))],
        [["MB, all processes", *(f"{mb:.0f}" for mb in memory[60::60])]],
    )


def sessions(data):
    fixture = Path(__file__).parents[1] / "tests/fixtures/session-1"
    spoken = [
        e
        for e in map(json.loads, (fixture / "events.jsonl").read_text().splitlines())
        if e.get("words")
    ]
    with tempfile.TemporaryDirectory() as name, Path(name, "events.jsonl").open("w") as log:
        Path(name, "header.json").write_bytes((fixture / "header.json").read_bytes())
        for number in range(7200):
            event = spoken[number % len(spoken)]
            shift = 5 * number - event["start"]
            timed = [
                each | {key: each[key] + shift for key in ("start", "end")}
                for each in (event, *event["words"])
            ]
            print(json.dumps(timed[0] | {"id": number, "words": timed[1:]}), file=log, flush=True)
        commands = [
            ["report"],
            *(["export", "--format", kind] for kind in ("csv", "series", "textgrid", "vtt")),
        ]
        rows = [
            [f"`{' '.join(c)}`", f"{cost([*AFFECT, *c, name, '-o', '-'])[1]:.1f}"] for c in commands
        ]
    table(["ten-hour session", "s"], rows)


def training(data):
    items = corpora.crema_d(data)
    with tempfile.TemporaryDirectory() as name:
        again = [
            dataclasses.replace(item, extra={"start": "0.2"})
            for item in items[: 10_000 - len(items)]
        ]
        manifest = corpora.write_manifest(
            items + again, Path(name, "m.csv"), "speaker valence arousal emotion start"
        )
        command = [
            "env",
            f"AFFECT_CACHE_DIR={name}",
            *AFFECT,
            "train",
            manifest,
            "-o",
            Path(name, "model"),
            "--force",
            "--scale=-2:2",
        ]
        runs = {title: cost(command) for title in ("first run", "features cached")}
    table(
        ["`train`, 10,000 clips", "s", "MB"],
        ([t, f"{wall:.0f}", f"{max(mb):.0f}"] for t, (_, wall, mb) in runs.items()),
    )
