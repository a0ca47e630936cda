"""How far a batch is, by audio time."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from streamer.audio.files import AudioFile
from streamer.errors import AffectError
from streamer.pipeline.tally import Tally
from streamer.support.clocks import clock

log = logging.getLogger(__name__)

_QUIET_SECONDS = 3.0  # a lone file that is done by then shows nothing
_LONGEST_WAIT = 30.0  # between the lines of a log


def _seconds_of(path: Path, track: int | None) -> float:
    with suppress(AffectError):
        if path.is_file():
            with AudioFile(path, track=track) as file:
                return file.duration or 0
    return 0


@contextmanager
def showing_progress(tally: Tally, paths: Sequence[Path], track: int | None) -> Iterator[None]:
    """On a terminal one line is rewritten. In a log, lines come ever more rarely."""
    over, began = threading.Event(), time.monotonic()
    in_place = sys.stderr.isatty()

    def show() -> None:
        if over.wait(_QUIET_SECONDS if len(paths) == 1 else 0.3):
            return
        ends, logged = [0.0], ""
        for path in paths:
            if over.is_set():
                return
            ends.append(ends[-1] + _seconds_of(path, track))
        while True:
            files, spent = tally.files, time.monotonic() - began
            done = ends[files] + tally.position
            line = f"{clock(done)} of audio"
            if ends[-1]:
                line = (
                    f"{clock(done)} of {clock(ends[-1])} of audio ({min(1, done / ends[-1]):.0%})"
                )
            line += f", {files} of {len(paths)} files" * (len(paths) > 1)
            if tally.seconds and spent > 5 and ends[-1] > done:
                line += f", about {clock((ends[-1] - done) * spent / tally.seconds)} left"
            if in_place:
                print(f"{line}\x1b[K", end="\r", file=sys.stderr, flush=True)
            elif line != logged:
                log.info(logged := line)
            if over.wait(0.25 if in_place else min(_LONGEST_WAIT, max(2, spent / 2))):
                print("\x1b[K" * in_place, end="", file=sys.stderr, flush=True)
                return

    thread = threading.Thread(target=show, name="progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
