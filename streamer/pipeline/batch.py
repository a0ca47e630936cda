"""Analysing files: here, on all cores, or on a Dask cluster."""

import dataclasses
import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from streamer.analysis.engine import AnyPath, Engine, default_engine
from streamer.analysis.first_pass import find_voices
from streamer.analysis.settings import Settings
from streamer.audio.containers import file_name
from streamer.audio.files import AudioFile
from streamer.audio.inputs import STDIN, RawFormat, RawInput, open_input
from streamer.capture.playback import FileSource
from streamer.errors import AffectError
from streamer.pipeline.outlet import Outlet
from streamer.pipeline.session import RunningSession
from streamer.protocol.events import Error, Event
from streamer.recording.format import RecordingOptions
from streamer.sinks.sink import Collector, Sink
from streamer.support.jobs import cores, map_in_parallel
from streamer.voice.vad.segmenter import check_whole_length

_LARGE_FILE_BYTES = 20 << 20


@contextmanager
def file_session(
    path: Path,
    engine: Engine,
    settings: Settings,
    sinks: Sequence[Sink],
    *,
    raw: RawFormat | None = None,
    track: int | None = None,
    recording: RecordingOptions | None = None,
) -> Iterator[RunningSession]:
    """A session that is yet to be entered. To tell speakers apart, the file is heard twice."""
    settings = engine.completed(settings)
    with ExitStack() as cleanup:
        piped = None
        if settings.speakers and (path == STDIN or path.is_fifo()):  # a pipe can only be read once
            piped = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))
            shutil.copyfileobj(
                sys.stdin.buffer if path == STDIN else cleanup.enter_context(path.open("rb")), piped
            )

        def opened() -> AudioFile | RawInput:
            if piped:
                piped.seek(0)
            pipe = io.FileIO(piped.fileno(), closefd=False) if piped else None
            file = cleanup.enter_context(closing(open_input(path, raw, track, pipe)))
            check_whole_length(file.duration or 0 if settings.whole else 0)
            return file

        voices = find_voices(opened(), engine, settings) if settings.speakers else None
        yield RunningSession(
            FileSource(opened()), engine, settings, sinks=sinks, recording=recording, voices=voices
        )


def analyze(
    path: AnyPath,
    engine: Engine | None = None,
    settings: Settings | None = None,
    *,
    track: int | None = None,
) -> Iterator[Event]:
    """The events of an audio or video file, as fast as they can be had.

    `track` counts the file's sound tracks from 0. By default the one that it marks is heard.
    """
    settings, events = settings or Settings(estimates=False), Collector()
    with (
        file_session(
            Path(path), engine or default_engine(), settings, [events], track=track
        ) as session,
        session,
    ):
        while session.advance():
            yield from events.take()
    yield from events.take()


@cache
def shared_engine(arguments: tuple[tuple[str, Any], ...]) -> Engine:
    return Engine(**dict(arguments))


@dataclasses.dataclass(frozen=True)
class Job:
    """Small enough to send to a worker, which loads the models once."""

    engine: tuple[tuple[str, Any], ...]
    settings: Settings
    recording: RecordingOptions | None = None
    raw: RawFormat | None = None
    track: int | None = None

    def run(self, path: Path, sinks: Sequence[Sink]) -> str | None:
        """What went wrong with the file, if anything. Its events hold that as an `error` too."""
        session = None
        try:
            engine = shared_engine(self.engine)
            with file_session(
                path,
                engine,
                self.settings,
                sinks,
                raw=self.raw,
                track=self.track,
                recording=self.recording,
            ) as session:
                session.run()
        except AffectError as error:
            cause, name = str(error), file_name(path)
            cause = cause if cause.startswith((name, "stdin")) else f"{name}: {cause}"
            if not session:
                Outlet(sinks).send([Error(code=error.code, message=cause)])
            return cause
        return session.recording_failure

    def __call__(self, path: Path) -> tuple[list[Event], str | None]:
        events = Collector()
        failure = self.run(path, [events])
        return events.take(), failure


def run_batch(
    job: Job, paths: Sequence[Path], sinks: Sequence[Sink], jobs: int | None, scheduler: str | None
) -> Iterator[str | None]:
    """Each file's failure or None, in order, after its events have gone to the sinks."""
    if not scheduler and (len(paths) == 1 or jobs == 1 or STDIN in paths):
        yield from (job.run(path, sinks) for path in paths)
        return
    large = any(path.is_file() and path.stat().st_size > _LARGE_FILE_BYTES for path in paths[:3])
    for events, failure in (
        _on_cluster(job, paths, scheduler)
        if scheduler
        else map_in_parallel(job, paths, jobs or (cores() if large else None))
    ):
        Outlet(sinks).send(events)
        yield failure


def _on_cluster(
    job: Job, paths: Sequence[Path], scheduler: str
) -> Iterator[tuple[list[Event], str | None]]:
    """The workers need affect-streamer, and must see the files under the same paths."""
    try:
        from distributed import Client
    except ImportError as error:
        raise AffectError(
            "--scheduler needs Dask: run `pip install distributed`.", "missing_extra"
        ) from error
    try:
        client = Client(scheduler, timeout=5)
    except (OSError, ValueError) as error:
        raise AffectError(
            f"No Dask scheduler answers at {scheduler}. Check the address."
        ) from error
    with client:
        futures = client.map(job, [path.absolute() for path in paths], pure=False)
        while futures:
            yield futures.pop(0).result()
