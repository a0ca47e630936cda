"""Real processes, sockets and a real virtual microphone, for tests and benchmarks."""

import json
import os
import pty
import re
import select
import shutil
import socket
import subprocess
import sys
import termios
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np
import pyte
from websockets.sync.client import connect

from streamer import Analyzer, Settings, load_session

AFFECT = [sys.executable, "-m", "streamer"]
ROOT = Path(__file__).parents[1]
FIXTURE = ROOT / "tests/fixtures/session-1"
TOKEN = "test-token"
LESSER_TOKENS = "--stream-token", "browser-token", "--watch-token", "watch-token"
PATIENCE = int(os.environ.get("TEST_PATIENCE", 90))
HOSTILE = '=1+1 "é" <b>&</b> --> </script><img src=x onerror=alert(1)>\n\tend'


def affect(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 200} | options
    return subprocess.run([*AFFECT, *map(str, arguments)], **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def analyzed(*arguments, **options):
    done = affect("analyze", "--asr", "none", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json_lines(done.stdout)


def of_type(events, *kinds):
    return [event for event in events if event["type"] in kinds]


def finals(events):
    """The last version of each utterance."""
    return list({e["id"]: e for e in of_type(events, "utterance", "utterance.update")}.values())


def voices(events):
    """A row of start, end, valence and arousal for each utterance."""
    return np.array([[e["start"], e["end"], *e["voice"].values()] for e in finals(events)])


def get(server, path, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(server.page + path, headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def assert_refused(done, *words, status=1):
    assert done.returncode == status
    (line,) = done.stderr.splitlines()
    assert all(word in line for word in words), line


def until(events, kind):
    seen = []
    while not seen or seen[-1].type != kind:
        seen.append(next(events))
    return seen


def recorded_events(folder):
    return json.loads(msgspec.json.encode(load_session(folder).events))


def changed_session(folder, events, **start):
    """A copy of the fixture with these events, and these changes to its header's `start`."""
    shutil.copytree(FIXTURE, folder)
    header = json.loads((folder / "header.json").read_text())
    header["start"] |= start
    (folder / "header.json").write_text(json.dumps(header))
    own = {"session": header["start"]["session"]}
    (folder / "events.jsonl").write_text("".join(json.dumps(each | own) + "\n" for each in events))
    return folder


def utterances(samples, engine=None, rate=16000, **settings):
    analyzer = Analyzer(rate, engine=engine, settings=Settings(estimates=False, **settings))
    return [e for e in analyzer.feed(samples) + analyzer.end() if e.type == "utterance"]


def pcm(samples):
    return np.round(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def converted(file, options):
    """The bytes that FFmpeg writes to a pipe."""
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", file, *options.split(), "-"])


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Running:
    """A command that listens on a websocket."""

    def __init__(self, process):
        self.process = process
        self.messages = ""
        while not (found := re.search(r"wss?://[^/\s]+", self.messages)):
            line = process.stderr.readline().decode()
            assert line, self.messages
            self.messages += line
        self.url = found[0]
        self.page = self.url.replace("ws", "http", 1)

    def open(self, path="/events", token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"max_queue": None, "proxy": None, "close_timeout": 1} | options
        return connect(self.url + path, additional_headers=headers, **options)


@contextmanager
def running(*arguments, token=TOKEN, port=0, **options):
    command = [
        *AFFECT,
        *map(str, arguments),
        "--port",
        str(port),
        *["--token", token] * bool(token),
        *["--workers", "1"] * (arguments[0] == "serve" and "--workers" not in arguments),
    ]
    options = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.PIPE,
    } | options
    process = subprocess.Popen(command, **options)
    try:
        yield Running(process)
    finally:
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()


def receive_until(connection, stop):
    """Events up to the first of type `stop`, or until `stop(events)` holds."""
    events = []
    while not (events and (stop(events) if callable(stop) else events[-1]["type"] == stop)):
        events.append(json.loads(connection.recv(PATIENCE)))
    return events


def stream_all(server, data, query="", size=3200):
    with server.open(f"/stream?{query}") as connection:
        for start in range(0, len(data), size):
            connection.send(data[start : start + size])
        connection.send('{"type": "end"}')
        return receive_until(connection, "session.end")


class VirtualMicrophone:
    """A private PulseAudio whose null sink's monitor is the default source."""

    def __init__(self, folder: Path):
        self._socket = folder / "pulse.socket"
        private = {
            "PULSE_RUNTIME_PATH": str(folder / "run"),
            "PULSE_STATE_PATH": str(folder / "state"),
        }
        self.env = os.environ | private | {"PULSE_SERVER": f"unix:{self._socket}"}

    def start(self):
        self._socket.unlink(missing_ok=True)
        modules = [
            "module-null-sink sink_name=room norewinds=1",
            f"module-native-protocol-unix auth-anonymous=1 socket={self._socket}",
        ]
        self._server = subprocess.Popen(
            [
                "pulseaudio",
                "-n",
                "--exit-idle-time=-1",
                "--use-pid-file=no",
                *(f"--load={m}" for m in modules),
            ],
            env=self.env,
            stderr=subprocess.DEVNULL,
        )
        choose = ["pactl", "set-default-source", "room.monitor"]
        wait_until(
            lambda: subprocess.run(choose, env=self.env, capture_output=True).returncode == 0
        )

    def stop(self):
        self._server.terminate()
        self._server.wait()

    def play(self, samples):
        command = ["pacat", "--device=room", "--rate=16000", "--channels=1", "--latency-msec=200"]
        subprocess.run(command, input=pcm(samples), env=self.env, check=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class Terminal:
    def __init__(self, columns, lines):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, lines)
        self.stream, self.output = pyte.ByteStream(self.screen), b""
        termios.tcsetwinsize(self.slave, (lines, columns))

    def text(self):
        with suppress(OSError):
            while select.select([self.master], [], [], 0.05)[0]:
                self.output += (written := os.read(self.master, 65536))
                self.stream.feed(written)
                if len(written) < 1000:
                    break
        return "\n".join(self.screen.display)

    def wait_for(self, *words):
        wait_until(lambda: all(word in self.text() for word in words))

    def type(self, keys):
        os.write(self.master, keys.encode())


@contextmanager
def shown(*arguments, size=(80, 24), **variables):
    terminal = Terminal(*size)
    env = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
    terminal.process = subprocess.Popen(
        [*AFFECT, *map(str, arguments)], env=env | variables | {"TERM": "xterm"}, **ends
    )
    try:
        yield terminal
    finally:
        terminal.process.kill()
        os.close(terminal.master)
        os.close(terminal.slave)
