"""Analysing many files: here, on all cores, or on a Dask cluster."""

import dataclasses
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.containers import file_name
from streamer.audio.folders import survey
from streamer.audio.inputs import STDIN, RawFormat
from streamer.errors import AffectError
from streamer.pipeline.files import file_session
from streamer.pipeline.outlet import Outlet
from streamer.protocol.events import Error, Event
from streamer.recording.format import Analysed, RecordingOptions
from streamer.recording.reading import load_session
from streamer.recording.resuming import earlier_sessions, identify, reuse
from streamer.segments.reading import read_segments, with_segments
from streamer.segments.spans import Span
from streamer.sinks.sink import Collector, Sink
from streamer.support.jobs import cores, map_in_parallel
from streamer.support.outputs import relative_path
from streamer.support.recordings import Recording, Tags, is_table, read_recordings

_LARGE_FILE_BYTES = 20 << 20
_CLUSTER_WINDOW = 1000  # files handed out and not yet written


class Task(NamedTuple):
    """`earlier` names the sessions that the folder already has of this file."""

    recording: Recording
    earlier: Sequence[str] = ()


class Outcome(NamedTuple):
    """What went wrong with a file, or the session that it already had."""

    failure: str | None = None
    reused: Path | None = None


def find_recordings(
    paths: Sequence[Path], tags: Tags, segments: Path | None, *, raw: bool = False
) -> tuple[list[Recording], int]:
    """Of files, folders and tables; and how many files in the folders are not media."""
    found, not_media = list[Recording](), 0
    for path in paths:
        for row in read_recordings(path) if is_table(path) else [Recording(path, {})]:
            inside = survey([row.path], raw=raw)
            found += [Recording(file, tags | row.tags) for file in inside.media]
            not_media += len(inside.not_media)
    return with_segments(found, segments) if segments else found, not_media


def resumed(recordings: Sequence[Recording], folder: Path) -> list[Task]:
    """Each file once, with what `folder` holds of it."""
    if any(each.path == STDIN for each in recordings):
        raise AffectError("--resume needs files: standard input cannot be recognised.", "usage")
    earlier, by_path = earlier_sessions(folder), dict[str, Recording]()
    for each in recordings:
        by_path.setdefault(relative_path(each.path, folder), each)
    return [Task(each, earlier.get(path, ())) for path, each in by_path.items()]


@cache
def shared_engine(arguments: tuple[tuple[str, Any], ...]) -> Engine:
    return Engine(**dict(arguments))


@dataclasses.dataclass(frozen=True)
class Job:
    """Small enough to send to a worker, which loads the models once.

    With `shares_segments`, one file of segments serves several recordings.
    """

    engine: tuple[tuple[str, Any], ...]
    settings: Settings
    recording: RecordingOptions | None = None
    raw: RawFormat | None = None
    track: int | None = None
    shares_segments: bool = False

    def run(self, task: Task, sinks: Sequence[Sink], threads: int | None = 1) -> Outcome:
        """A failure is among the events too, as an `error`."""
        (path, tags, segments), session, recording = task.recording, None, self.recording
        try:
            if isinstance(segments, str):
                raise AffectError(segments, "bad_segments")
            spans = (
                read_segments(segments, path, is_shared=self.shares_segments) if segments else None
            )
            if recording and (file := self._identify(path, spans, recording)):
                if whole := reuse([recording.folder / name for name in task.earlier], file, tags):
                    return Outcome(reused=whole)
                recording = dataclasses.replace(recording, file=file)
            with file_session(
                path,
                shared_engine(self.engine),
                self.settings,
                sinks,
                raw=self.raw,
                track=self.track,
                recording=recording,
                tags=tags,
                spans=spans,
                threads=threads,
            ) as session:
                session.run()
        except AffectError as error:
            cause, name = str(error), file_name(path)
            cause = cause if cause.startswith((name, "stdin")) else f"{name}: {cause}"
            if not session:
                Outlet(sinks).send([Error(code=error.code, message=cause)])
            return Outcome(cause)
        return Outcome(session.recording_failure)

    def __call__(self, task: Task) -> tuple[list[Event], Outcome]:
        events = Collector()
        outcome = self.run(task, [events])
        return events.take(), outcome

    def _identify(
        self, path: Path, spans: Sequence[Span] | None, recording: RecordingOptions
    ) -> Analysed | None:
        engine = shared_engine(self.engine)
        settings, words = engine.completed(self.settings), engine.words
        decisive = (
            (settings, self.raw, self.track, recording.keep_audio),
            engine.names(with_text=True, with_speakers=bool(settings.speakers)),
            (engine.profiles, words.recognizer_name, words.lexicon and words.lexicon.description),
            spans and [span._replace(place="") for span in spans],
        )
        try:
            return identify(path, decisive, recording.folder) if path.is_file() else None
        except OSError:  # opening it as audio tells the user
            return None


def run_batch(
    job: Job,
    tasks: Sequence[Task],
    sinks: Sequence[Sink],
    jobs: int | None,
    scheduler: str | None,
    *,
    also_reused: Sequence[Sink] = (),
) -> Iterator[Outcome]:
    """Each file's outcome, in order, after its events have gone to the sinks.

    The sinks `also_reused` get the stored events of the files that are skipped.
    """
    for outcome in _outcomes(job, tasks, sinks, jobs, scheduler):
        if outcome.reused and also_reused:
            stored = load_session(outcome.reused)
            Outlet(also_reused).send([stored.header.start, *stored.events[1:]])
        yield outcome


def _outcomes(
    job: Job, tasks: Sequence[Task], sinks: Sequence[Sink], jobs: int | None, scheduler: str | None
) -> Iterator[Outcome]:
    paths = [task.recording.path for task in tasks]
    large = any(path.is_file() and path.stat().st_size > _LARGE_FILE_BYTES for path in paths[:3])
    # A few long files keep all cores busy only if each uses all of them.
    is_few = len(tasks) == 1 or (large and len(tasks) < 2 * (jobs or cores()))
    if not scheduler and (is_few or jobs == 1 or STDIN in paths):
        yield from (job.run(task, sinks, jobs) for task in tasks)
        return
    for events, outcome in (
        _on_cluster(job, tasks, scheduler)
        if scheduler
        else map_in_parallel(job, tasks, jobs or (cores() if large else None))
    ):
        Outlet(sinks).send(events)
        yield outcome


def _absolute(task: Task) -> Task:
    path, tags, segments = task.recording
    segments = segments.absolute() if isinstance(segments, Path) else segments
    return Task(Recording(path.absolute(), tags, segments), task.earlier)


def _on_cluster(
    job: Job, tasks: Sequence[Task], scheduler: str
) -> Iterator[tuple[list[Event], Outcome]]:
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
    if job.recording:
        folder = job.recording.folder.absolute()
        job = dataclasses.replace(job, recording=dataclasses.replace(job.recording, folder=folder))
    with client:
        submitted = (client.submit(partial(job, _absolute(task)), pure=False) for task in tasks)
        futures = deque(itertools.islice(submitted, _CLUSTER_WINDOW))
        while futures:
            yield futures.popleft().result()
            futures.extend(itertools.islice(submitted, 1))
