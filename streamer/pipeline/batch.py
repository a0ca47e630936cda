"""Analysing files: here, on all cores, or on a Dask cluster."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from streamer.analysis.channels import check_whole_length
from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.files import file_name
from streamer.audio.inputs import RawFormat, open_input
from streamer.errors import AffectError
from streamer.pipeline.session import RunningSession
from streamer.protocol.events import Error, Event
from streamer.recording.format import Recording
from streamer.support.timebase import RATE


@cache
def shared_engine(arguments: tuple[tuple[str, Any], ...]) -> Engine:
    return Engine(**dict(arguments))


@dataclasses.dataclass(frozen=True)
class Job:
    """Small enough to send to a worker, which loads the models once."""

    engine: tuple[tuple[str, Any], ...]
    settings: Settings
    recording: Recording | None = None
    raw: RawFormat | None = None

    def events(self, path: Path) -> Iterator[list[Event]]:
        """A failure is an `error` event, after whatever could be scored."""
        session = None
        try:
            with closing(open_input(path, self.raw)) as file:
                if self.settings.whole:
                    check_whole_length(file.duration or 0)
                session = RunningSession(
                    shared_engine(self.engine),
                    self.settings,
                    source=file.name,
                    rate=file.rate,
                    channels=file.channels,
                    recording=self.recording,
                    live=False,
                )
                yield session.opening
                for block in file.blocks():
                    yield session.feed(block)
            if session.analyzer.position * RATE < 0.5:  # not one sample
                raise AffectError("The file holds no audio.", "bad_input")
            reported = session.recording_failure
            yield session.end("finished")
            if not reported and (cause := session.recording_failure):
                yield [Error(code="recording_failed", message=cause)]
        except (AffectError, OSError) as error:
            cause = str(error) if isinstance(error, AffectError) else f"{error.strerror}."
            named = (
                cause
                if cause.startswith((file_name(path), "stdin"))
                else f"{file_name(path)}: {cause}"
            )
            failure = Error(code=getattr(error, "code", "bad_input"), message=named)
            yield session.report(failure) + session.end("failed") if session else [failure]

    def __call__(self, path: Path) -> list[Event]:
        return [event for events in self.events(path) for event in events]


def on_cluster(job: Job, paths: list[Path], scheduler: str) -> Iterator[list[Event]]:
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
