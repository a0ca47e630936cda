"""What is in demos/, and the browser's page."""

import copy
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib import resources

import streamer
from tests.rigs import (
    ROOT,
    TOKEN,
    analyzed,
    free_port,
    get,
    pcm,
    running,
    until,
    voices,
    wait_until,
)


def test_the_python_demo_prints_a_monitors_utterances(speech_file):
    with running("monitor", "--input", speech_file, token=None):
        printed = subprocess.check_output([sys.executable, ROOT / "demos/client.py"], text=True)
    assert "station" in printed.splitlines()[1]


def test_the_node_demo_streams(server, speech, speech_file):
    node = resources.files("playwright") / "driver/node"
    command = [str(node), ROOT / "demos/stream.mjs", server.url]
    printed = subprocess.check_output(
        command, input=pcm(speech), env=os.environ | {"AFFECT_TOKEN": "browser-token"}
    )
    assert [[float(x) for x in line.split()[:2]] for line in printed.splitlines()] == voices(
        analyzed(speech_file)
    )[:, 2:].tolist()


def test_the_browser_page_streams_its_microphone(speech_file, open_page):
    fake = (
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={speech_file}",
    )
    with running("serve", "--stream-token", "browser-token") as server:
        page = open_page(server.url.replace("ws", "http", 1) + "/#token=browser-token", *fake)
        blank = [page.locator(name).screenshot() for name in ("#plane", "#timeline")]
        page.click("#toggle")
        page.locator(".row:not(.provisional)", has_text="station").first.wait_for()
        assert all(page.locator(name).screenshot() not in blank for name in ("#plane", "#timeline"))
        page.click("#toggle")
        page.get_by_text("Stopped.").wait_for()


def test_behind_nginx_a_stream_outlives_its_server_and_no_log_has_a_token(
    require, speech, tmp_path
):
    nginx = require(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    port = free_port()
    with ExitStack() as stack:
        servers = [stack.enter_context(running("serve", "--asr", "none")) for _ in range(2)]
        site = (ROOT / "demos/nginx.conf").read_text().replace("/var/log/nginx", str(tmp_path))
        for written, real in zip(
            ("8771", "8772", "8080"), (*(s.url.rsplit(":")[-1] for s in servers), port), strict=True
        ):
            site = site.replace(f":{written}", f":{real}")
        folders = "".join(
            f"{kind}_temp_path {tmp_path};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        config = tmp_path / "nginx.conf"
        config.write_text(
            f"daemon off; pid {tmp_path}/pid; events {{}} http {{ {folders}\n{site} }}"
        )
        proxy = subprocess.Popen([nginx, "-c", config, "-e", tmp_path / "error.log"])
        stack.callback(proxy.terminate)
        wait_until((tmp_path / "pid").exists)

        url = f"ws://127.0.0.1:{port}"
        with streamer.connect(url, token=TOKEN, rate=16000, name="talk") as client:
            events = iter(client)
            with streamer.connect(url, token=TOKEN, name="talk") as viewer:
                assert next(iter(viewer)).session == next(events).session
            for name in ("a b1", "a b2", "a b3", "é 4", "a~b5"):  # however a name is encoded
                with streamer.connect(url, token=TOKEN, rate=16000, name=name) as named:
                    spelled = "".join(
                        c
                        if c.isascii() and c.isalnum()
                        else "".join(f"%{b:02x}" for b in c.encode())
                        for c in name
                    )
                    proxied = copy.copy(servers[0])
                    proxied.url = url
                    with proxied.open(f"/events?stream={spelled}") as viewer:
                        assert next(iter(named)).session in viewer.recv(10)
                    named.end()
                    list(named)
            wait_until(
                lambda: (
                    sum("affect_streams 0" in get(s, "/metrics", TOKEN)[1] for s in servers) == 1
                )
            )
            (serving,) = [s for s in servers if "affect_streams 1" in get(s, "/metrics", TOKEN)[1]]
            serving.process.kill()
            assert [event.type for event in until(events, "session.start")] == [
                "gap",
                "session.start",
            ]
            client.send(speech)
            client.end()
            assert list(events)[-1].utterances == 2
        serving.url = url
        for _ in range(8):  # as a browser does, and some by way of the dead server
            with serving.open(f"/stream?token={TOKEN}", None) as stream:
                stream.recv()
        wait_until(lambda: (tmp_path / "affect.log").read_text().count("/stream") >= 10)
    assert not any(TOKEN in log.read_text() for log in tmp_path.glob("*.log"))
