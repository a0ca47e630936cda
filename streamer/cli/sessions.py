"""replay, export and report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.cli import options as shared
from streamer.errors import AffectError
from streamer.support.progress import say

if TYPE_CHECKING:
    from streamer.recording.reading import Session


def _add_session(parser: ArgumentParser, *, output: bool) -> None:
    parser.add_argument(
        "session", type=Path, metavar="DIR", help="a session, or a folder that holds one"
    )
    if output:
        parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")


def _load(options: Namespace) -> "Session":
    from streamer.recording.format import AUDIO_FILE, EVENTS_FILE, HEADER_FILE
    from streamer.recording.reading import load_session

    session = load_session(options.session)
    own_files = [(session.path / name).resolve() for name in (HEADER_FILE, EVENTS_FILE, AUDIO_FILE)]
    if hasattr(options, "output") and options.output.resolve() in own_files:
        raise AffectError(
            "The output would overwrite a file of the session. Give it another name.", "usage"
        )
    for problem in session.problems[-10:]:
        say(problem)
    return session


def replay_options(parser: ArgumentParser) -> None:
    _add_session(parser, output=False)
    add = parser.add_argument
    add("--speed", type=shared.within(float, 0.1, 1000), default=1, metavar="X", help="default: 1")
    add(
        "--start", type=shared.within(float, 0), default=0, metavar="S", help="begin at this second"
    )
    add("--json", action="store_true", help="print events in place of the dashboard")
    shared.add_server(parser)


def replay(options: Namespace) -> None:
    import asyncio
    import sys

    from streamer.cli.hosting import host
    from streamer.recording.replay import Replay

    player = Replay(
        _load(options), options.speed, options.start, hold=sys.stdout.isatty() and not options.json
    )
    asyncio.run(
        host(
            lambda: player,
            shared.access(options),
            as_json=options.json,
            reveal=not options.token,
            notes=[],
        )
    )


def export_options(parser: ArgumentParser) -> None:
    _add_session(parser, output=True)
    parser.add_argument(
        "--format", required=True, choices=("csv", "series", "textgrid", "vtt", "audacity")
    )
    parser.add_argument(
        "--rate",
        type=shared.within(float, 0.001, 1000),
        default=10,
        metavar="HZ",
        help="of a series (default: 10)",
    )


def export(options: Namespace) -> None:
    from streamer.recording import exports
    from streamer.support.outputs import replacing

    session = _load(options)
    with replacing(options.output) as staged:
        exports.export(session, options.format, staged, options.rate)


def report_options(parser: ArgumentParser) -> None:
    _add_session(parser, output=True)
    parser.add_argument("--no-audio", action="store_true", help="leave kept audio out of the page")


def report(options: Namespace) -> None:
    from streamer.recording.report import render
    from streamer.support.outputs import replacing

    page = render(_load(options), options.output.absolute().parent, with_audio=not options.no_audio)
    with replacing(options.output) as staged:
        staged.write_text(page, encoding="utf-8")
