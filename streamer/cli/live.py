"""monitor, demo, dashboard and serve."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.cli import options as shared
from streamer.errors import AffectError
from streamer.support.progress import say

if TYPE_CHECKING:
    from streamer.capture.source import Source

_DEMO_NOTE = "This is synthetic speech, played silently: demos/demo.opus."


def demo_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print events in place of the dashboard"
    )
    parser.add_argument("--lsl", action="store_true", help="publish on Lab Streaming Layer")
    shared.add_analysis(parser)
    shared.add_server(parser)


def add_source(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--device", metavar="NAME", help="a microphone, by any part of its name")
    add("--input", type=Path, metavar="FILE", help="a file, played in real time, or - for stdin")
    shared.add_raw_format(parser)


def monitor_options(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--or-demo", action="store_true", help="play the demo if there is no microphone"
    )
    demo_options(parser)


def open_source(options: Namespace) -> "Source":
    raw = shared.raw_format(options)
    if options.input:
        from streamer.audio.inputs import InputSource

        return InputSource(options.input, raw)
    if raw:
        raise AffectError(
            "--rate describes raw PCM from --input. A microphone has its own.", "usage"
        )
    from streamer.capture.microphone import Microphone

    return Microphone(options.device, options.channel)


def _demo_source(notes: list[str]) -> "Source":
    from streamer.audio.inputs import InputSource
    from streamer.support.locations import DEMOS

    notes.append(_DEMO_NOTE)
    return InputSource(DEMOS / "demo.opus", name="demo (synthetic speech)")


def _source(options: Namespace, notes: list[str]) -> "Source":
    if not hasattr(options, "device"):
        return _demo_source(notes)
    try:
        return open_source(options)
    except AffectError as error:
        if not (
            options.or_demo and error.code in ("no_microphone", "no_device") and not options.device
        ):
            raise
        notes.append(f"{error} Playing the demo instead.")
        return _demo_source(notes)


def monitor(options: Namespace) -> None:
    import asyncio
    from contextlib import ExitStack

    from streamer.cli.hosting import host
    from streamer.pipeline.monitor import Monitor
    from streamer.pipeline.session import RunningSession
    from streamer.words.process import RecognizerProcess

    settings, access = shared.settings(options, levels=True), shared.access(options)
    recording, engine = shared.recording(options), shared.load_engine(options)
    notes: list[str] = []
    made: list[Monitor] = []

    def make_monitor() -> Monitor:
        outlets = None
        if options.lsl:
            from streamer.sinks.lsl import LslOutlets

            outlets = LslOutlets()
        source = _source(options, notes)
        cleanup.callback(source.close)
        recognizer = RecognizerProcess(engine.words) if engine.words.recognizer else None
        if recognizer:
            cleanup.callback(recognizer.close)
        session = RunningSession(
            engine,
            settings,
            source=source.name,
            rate=source.rate,
            channels=source.channels,
            transcriber=recognizer.transcriber() if recognizer else None,
            recording=recording,
        )
        if session.recorder:
            notes.append(f"Recording in {session.recorder.folder}")
        for note in notes + [engine.words.missing or ""] * (
            options.json and bool(engine.words.missing)
        ):
            say(note)
        made.append(Monitor(source, session, outlets.publish if outlets else None))
        return made[0]

    with ExitStack() as cleanup:
        asyncio.run(
            host(make_monitor, access, as_json=options.json, reveal=not options.token, notes=notes)
        )
    if made[0].failure:
        raise AffectError(made[0].failure)


demo = monitor


def dashboard_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "url", nargs="?", help="default: the server on this machine that started last"
    )
    parser.add_argument("--stream", metavar="NAME", help="which of a server's streams to watch")
    parser.add_argument(
        "--port", type=shared.within(int, 1, 65535), help="a local server's port, in place of a URL"
    )
    parser.add_argument("--token", help="default: the local server's, or AFFECT_TOKEN")


def dashboard(options: Namespace) -> None:
    import asyncio

    from streamer.cli.hosting import on_interrupt
    from streamer.client.connection import connect
    from streamer.dashboard.app import Dashboard

    async def watch() -> None:
        url = options.url or (options.port and f"ws://127.0.0.1:{options.port}")
        async with connect(url, token=options.token, name=options.stream) as client:
            with on_interrupt(client.stop):
                await Dashboard(client, client.stop, []).run()

    asyncio.run(watch())


def serve_options(parser: ArgumentParser) -> None:
    shared.add_analysis(parser)
    shared.add_server(parser)
    add = parser.add_argument
    add(
        "--stream-token",
        default=os.environ.get("AFFECT_STREAM_TOKEN") or None,
        help="may stream and nothing else (default: AFFECT_STREAM_TOKEN, or a random one)",
    )
    add(
        "--max-streams",
        type=shared.within(int, 1),
        metavar="N",
        help="default: 32 a core, 4 with a recogniser",
    )
    add(
        "--idle-timeout",
        type=shared.within(float, 0.1),
        default=60,
        metavar="S",
        help="default: 60",
    )


def serve(options: Namespace) -> None:
    import asyncio

    from streamer.cli.hosting import address, on_interrupt
    from streamer.server.server import Server
    from streamer.server.streams import Limits, Streams
    from streamer.support.jobs import cores

    settings, access = shared.settings(options), shared.access(options)
    recording, engine = shared.recording(options), shared.load_engine(options)
    capacity = options.max_streams or cores() * (4 if engine.words.recognizer else 32)
    if engine.words.missing:
        say(engine.words.missing)
    if recording:
        recording.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    async def run() -> str | None:
        server, stopping = Server(access), asyncio.Event()
        with on_interrupt(stopping.set):
            async with server.listening():
                limits = Limits(max_streams=capacity, idle_seconds=options.idle_timeout)
                streams = Streams(server, engine, settings, limits, recording)
                say(f"Send audio: {address(server, '/stream', reveal=not options.token)}")
                # After a #, the token never reaches a server or a proxy as part of the page's URL.
                token = (
                    "STREAM_TOKEN" if options.stream_token or options.token else access.stream_token
                )
                say(f"In a browser: {server.url.replace('ws', 'http', 1)}/#token={token}")
                await stopping.wait()
                await streams.shut_down()
        return streams.failure

    if failure := asyncio.run(run()):
        raise AffectError(failure)
