"""The Python client, the demos, the examples in the docs, and servers behind nginx."""

import asyncio
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

import pytest
import trustme

import streamer
from tests import rigs
from tests.rigs import TOKEN, analyzed, free_port, pcm, running, voices, wait_until

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )
]


def until(events, kind):
    seen = []
    while not seen or seen[-1].type != kind:
        seen.append(next(events))
    return seen


def test_the_sync_and_async_clients_find_the_token_and_agree(server, speech):
    async def stream():
        async with streamer.connect(server.url, rate=16000, format="f32le") as client:
            await client.send(speech)
            await client.end()
            return [event async for event in client]

    with streamer.connect(server.url, rate=16000, types=["utterance"]) as client:
        client.send(speech)
        client.end()
        events = list(client)
    assert [event.type for event in events] == [
        "session.start",
        "utterance",
        "utterance",
        "session.end",
    ]
    assert [e.voice for e in events[1:3]] == [
        e.voice for e in asyncio.run(stream()) if e.type == "utterance"
    ]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"token": "wrong"}, "unauthorized"),
        ({"token": "browser-token"}, "forbidden"),
        ({"rate": 5}, "bad_format"),
    ],
)
def test_refusals_reach_the_caller(server, options, code):
    with pytest.raises(streamer.AffectError) as refusal, streamer.connect(server.url, **options):
        pass
    assert refusal.value.code == code


def test_a_stream_reconnects_as_a_new_session_and_reports_what_was_lost(speech):
    port = free_port()
    with (
        running("serve", "--asr", "none", port=port, token=None) as first,
        streamer.connect(first.url, rate=16000) as client,
    ):
        events = iter(client)
        client.send(speech[:112_000])
        before = until(events, "utterance")
        first.process.kill()
        with running("serve", "--asr", "none", port=port, token=None):
            *_, gap, start = until(events, "session.start")
            client.send(speech)
            client.end()
            after = list(events)
    assert (gap.code, gap.end) == ("connection_lost", 7)
    assert before[-1].end <= gap.start < 5.6
    assert start.session != before[0].session
    assert after[-1].utterances == 2


def test_a_viewer_reconnects_and_misses_nothing(server):
    with (
        streamer.connect(server.url, rate=16000, name="steady") as stream,
        streamer.connect(server.url, name="steady") as viewer,
    ):
        events = iter(viewer)
        stream.mark("before")
        seen = until(events, "marker")
        viewer._client._socket.transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        stream.mark("meanwhile")
        seen += until(events, "marker")
    assert [event.seq for event in seen] == [0, 1, None, 2]


def test_tls(tmp_path, speech):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "server.pem"
    )
    authority.configure_trust(trusting)
    options = "--asr", "none", "--tls-cert", tmp_path / "server.pem"
    with running("serve", *options) as server:
        with streamer.connect(server.url, rate=16000, tls=trusting) as client:
            client.send(speech)
            client.end()
            assert list(client)[-1].utterances == 2
        with pytest.raises(streamer.AffectError, match="certificate"), streamer.connect(server.url):
            pass
    done = rigs.affect(
        "monitor",
        "--input",
        "-",
        "--rate",
        16000,
        "--port",
        0,
        *options,
        input=pcm(speech),
        text=False,
    )
    assert len(done.stdout.splitlines()) == 2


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


@pytest.mark.parametrize("code", EXAMPLES)
def test_the_examples_in_the_docs_run(code, speech_file, tmp_path):
    shutil.copy(speech_file, tmp_path / "talk.wav")
    shutil.copytree(ROOT / "tests/fixtures/session-1", tmp_path / "sessions/one")
    with ExitStack() as stack:
        if "connect(" in code:
            command = ["serve"] if "rate=" in code else ["monitor", "--input", speech_file]
            stack.enter_context(running(*command, "--asr", "none", token=None))
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert len(re.findall(r"0\.\d+", printed)) >= 2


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
            from tests.test_server import get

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


def test_analyze_runs_the_same_on_a_dask_cluster(speech_file):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        events = analyzed(speech_file, speech_file, "--scheduler", cluster.scheduler_address)
    assert len(rigs.of_type(events, "session.end")) == 2
    assert voices(events).tolist() == voices(analyzed(speech_file)).tolist()
