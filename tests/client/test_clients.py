import asyncio
import json
import socket
import ssl
import threading

import numpy as np
import pytest
import soundfile
import trustme

import streamer
from streamer import load_session
from streamer.protocol import events as protocol
from streamer.protocol.discovery import LocalServer, announce
from tests import rigs
from tests.rigs import (
    FIXTURE,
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


@pytest.mark.parametrize("paused_by", ["sender", "viewer"])
def test_a_pause_outlives_a_restart_of_the_server(speech, tmp_path, paused_by):
    options, port = ("serve", "--asr", "none", "--record", tmp_path, "--keep-audio"), free_port()
    with (
        running(*options, port=port) as first,
        streamer.connect(first.url, rate=16000, name="a", types=["marker"]) as client,
        streamer.connect(first.url, name="a") as viewer,
    ):
        (client if paused_by == "sender" else viewer).pause()
        until(iter(viewer), "status")
        client.mark("the status has come")
        assert [event.type for event in until(iter(client), "marker")] == [
            "session.start",
            "marker",
        ]
        first.process.kill()
        first.process.wait()
        with running(*options, port=port):
            client.send(speech)
            client.end()
            assert list(client)[-1].utterances == 0
    assert not any(soundfile.read(path)[0].any() for path in tmp_path.glob("*/audio.wav"))


def test_the_server_keeps_a_pause_for_a_sender_that_comes_back(server):
    with server.open("/stream?name=returning") as stream:
        stream.send('{"type": "pause"}')
        rigs.receive_until(stream, "status")
    wait_until(lambda: "affect_streams 0" in get(server, "/metrics", TOKEN)[1])
    with server.open("/stream?name=returning") as stream:
        assert rigs.receive_until(stream, "status")[-1]["paused"]


def test_a_client_skips_dead_servers_and_then_stays_with_the_one_it_chose(speech, tmp_path):
    with (
        running("serve", "--asr", "none", "--record", tmp_path),
        running("serve", "--private") as private,
    ):
        dead = announce(LocalServer(f"ws://127.0.0.1:{free_port()}", "a", "b"), 1)
        with streamer.connect(rate=16000, patience=1) as client:
            assert next(iter(client)).settings["private"]
            private.process.terminate()
            with pytest.raises(streamer.AffectError, match="Nothing answers"):
                list(client)
        dead.unlink()
    assert not list(tmp_path.iterdir())


def test_an_arrays_shape_counts(server, speech, speech_file):
    with streamer.connect(server.url, rate=16000, channels=2) as client:
        for wrong in (speech, np.stack((speech, speech))):
            with pytest.raises(streamer.AffectError, match="shaped"):
                client.send(wrong)
    with streamer.connect(server.url, rate=16000) as client:
        client.send(np.column_stack((speech, speech)))
        client.end()
        heard = voices(json.loads(protocol.encode(list(client))))
    assert heard == pytest.approx(voices(analyzed(speech_file)), abs=0.01)


def test_closing_ends_a_thread_that_reads(server):
    seen = []
    with streamer.connect(server.url, rate=16000) as client:
        reader = threading.Thread(
            target=lambda: seen.extend(client) or seen.append("over"), daemon=True
        )
        reader.start()
        wait_until(lambda: seen)
        client.close()
    reader.join(rigs.PATIENCE)
    assert seen[-1] == "over"


def test_an_idle_end_is_no_broken_link(tmp_path):
    with (
        running("serve", "--asr", "none", "--idle-timeout", 0.3, "--record", tmp_path) as server,
        streamer.connect(server.url, rate=16000) as client,
    ):
        assert [event.type for event in client] == [
            "session.start",
            "error",
            "summary",
            "session.end",
        ]
        with pytest.raises(streamer.AffectError, match="idle"):
            client.send(bytes(320))
    assert load_session(tmp_path).events[-1].reason == "idle"


def test_values_from_a_later_release_do_not_cost_the_utterance():
    spoken = json.loads(protocol.encode(load_session(FIXTURE).utterances[0]))
    later = protocol.decode(json.dumps(spoken | {"quality": ["windy"], "words_status": "sung"}))
    assert (later.quality, later.valence) == (["windy"], spoken["valence"])
