"""replay, export and report."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter
from cyclopts.validators import Number

from streamer.cli.live import present
from streamer.cli.options import AsJson, Force, Output, ServerOptions
from streamer.support.outputs import writing

if TYPE_CHECKING:
    from streamer.recording.reading import Session

log = logging.getLogger(__name__)

Folder = Annotated[Path, Parameter(help="A session, or a folder that holds one.", metavar="DIR")]


def _load(folder: Path) -> "Session":
    from streamer.recording.reading import load_session

    session = load_session(folder)
    for problem in session.problems[-10:]:
        log.warning(problem)
    return session


def replay(
    session: Folder,
    /,
    *,
    speed: Annotated[float, Parameter(validator=Number(gte=0.1, lte=1000))] = 1,
    start: Annotated[float, Parameter(validator=Number(gte=0))] = 0,
    json: AsJson = False,
    server: ServerOptions = ServerOptions(),
) -> None:
    """
    Args:
        speed: Times as fast as it was spoken.
        start: Begin at this second.
    """
    from streamer.pipeline.outlet import Outlet
    from streamer.recording.replay import Replay

    recorded, hold = _load(session), sys.stdout.isatty() and not json
    present(
        lambda sinks, _: Replay(recorded, Outlet(sinks).send, speed, start, hold=hold),
        server,
        as_json=json,
    )


def export(
    session: Folder,
    /,
    *,
    format: Literal["csv", "series", "textgrid", "vtt", "audacity", "rttm", "speakers"],
    output: Output,
    rate: Annotated[float, Parameter(validator=Number(gte=0.001, lte=1000))] = 10,
    force: Force = False,
) -> None:
    """
    Args:
        rate: Rows a second, of a series.
    """
    from streamer.recording import exports

    recorded = _load(session)
    with writing(output, force=force, inputs=recorded.files) as staged:
        exports.export(recorded, format, staged, rate)


def report(
    session: Folder, /, *, output: Output, no_audio: bool = False, force: Force = False
) -> None:
    """
    Args:
        no_audio: Leave kept audio out of the page.
    """
    from streamer.recording.report import render

    recorded = _load(session)
    with writing(output, force=force, inputs=recorded.files) as staged:
        page = render(recorded, output.absolute().parent, with_audio=not no_audio)
        staged.write_text(page, encoding="utf-8")
