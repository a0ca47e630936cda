"""Opening a recorded session."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from streamer.analysis.summary import summarise
from streamer.errors import AffectError
from streamer.protocol.events import (
    Event,
    Gap,
    Marker,
    SessionEnd,
    Sound,
    Summary,
    Utterance,
    decode,
    speaker_of,
)
from streamer.recording.format import AUDIO_FILE, EVENTS_FILE, FORMAT, HEADER_FILE, Header
from streamer.recording.rows import UTTERANCE_EXAMPLE, utterance_rows
from streamer.support.clocks import parse_iso

NO_END = "The session has no end: it is still being recorded, or was cut short."
_MAX_SECONDS = 366 * 86400  # a time beyond this is damage


def event_time(event: Event) -> float | None:
    """The latest audio time that an event speaks of."""
    if isinstance(event, SessionEnd):
        return event.duration
    return next(
        (getattr(event, name) for name in ("end", "at", "start") if hasattr(event, name)), None
    )


@dataclass
class Session:
    """A recording. `problems` says what was cut short or damaged; the rest is all there."""

    path: Path
    header: Header
    events: list[Event]
    problems: list[str]

    @cached_property
    def utterances(self) -> list[Utterance]:
        """The last version of each, in the order that they began."""
        latest = {event.id: event for event in self.events if isinstance(event, Utterance)}
        return sorted(latest.values(), key=lambda utterance: (utterance.start, utterance.id))

    @cached_property
    def by_speaker(self) -> dict[str, list[Utterance]]:
        """The speakers in the order that they first spoke."""
        found: dict[str, list[Utterance]] = {}
        for each in self.utterances:
            found.setdefault(speaker_of(each), []).append(each)
        return found

    @cached_property
    def summary(self) -> Summary:
        """The recorded one. A session without it, such as one cut short, is summed up now."""
        if recorded := [event for event in self.events if isinstance(event, Summary)]:
            return recorded[-1]
        return summarise(self.events, self.header.start.settings.get("speakers"))

    @property
    def markers(self) -> list[Marker]:
        return [event for event in self.events if isinstance(event, Marker)]

    @property
    def sounds(self) -> list[Sound]:
        return [event for event in self.events if isinstance(event, Sound)]

    @property
    def gaps(self) -> list[Gap]:
        return [event for event in self.events if isinstance(event, Gap)]

    @cached_property
    def duration(self) -> float:
        return max((event_time(event) or 0.0 for event in self.events), default=0.0)

    @property
    def audio(self) -> Path | None:
        """The kept audio, whose sample times are the events' times."""
        path = self.path / AUDIO_FILE
        return path if path.is_file() else None

    @property
    def files(self) -> list[Path]:
        """Its own, and the one that was analysed: no result may take their place."""
        own = [self.path / name for name in (HEADER_FILE, EVENTS_FILE, AUDIO_FILE)]
        return [*own, self.path, self.analysed_file]

    @property
    def ending(self) -> str:
        """The reason that `session.end` gives, or ``unfinished`` where there is none."""
        last = self.events[-1] if self.events else None
        return last.reason if isinstance(last, SessionEnd) else "unfinished"

    @property
    def sound_file(self) -> Path | None:
        """Where its speech can be heard: the kept audio, or else the file that was analysed."""
        if self.audio and self.header.audio == "original":
            return self.audio
        analysed = self.analysed_file
        return analysed if os.path.isfile(analysed) and not self.header.start.time else None

    @property
    def analysed_file(self) -> Path:
        file = self.header.file
        return self.path.resolve().parent / file.path if file else Path(self.header.start.source)

    def table(self) -> dict[str, list[Any]]:
        """Columns with a row per utterance, for ``pandas.DataFrame``."""
        rows = list(utterance_rows(self))
        names = dict.fromkeys(name for row in rows or [UTTERANCE_EXAMPLE] for name in row)
        return {name: [row.get(name) for row in rows] for name in names}


def load_session(path: str | PathLike[str]) -> Session:
    """Open a session's folder, or a folder that holds exactly one session."""
    folder = _session_folder(Path(path))
    session = Session(folder, read_header(folder), [], [])
    with _opening(folder), (folder / EVENTS_FILE).open("rb") as log:
        for number, line in enumerate(log, 1):
            if event := event_of(line):
                session.events.append(event)
            elif line.strip() and line.endswith(b"\n"):
                session.problems.append(
                    f"Line {number} of {EVENTS_FILE} is damaged, and was left out."
                )
    session.problems += [NO_END] * (session.ending == "unfinished")
    return session


def read_header(folder: Path) -> Header:
    with _opening(folder):
        text = (folder / HEADER_FILE).read_bytes()
        if (version := msgspec.json.decode(text, type=dict).get("format")) != FORMAT:
            raise AffectError(
                f"{folder} has format {version}, which needs a newer affect-streamer."
            )
        return msgspec.json.decode(text, type=Header)


@contextmanager
def _opening(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise AffectError(
            f"{folder} cannot be opened as a session: {error}.", "bad_session"
        ) from error


def event_of(line: bytes | str) -> Event | None:
    try:
        event: Event = decode(line)
        if event.time:
            parse_iso(event.time)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    return (
        event
        if 0 <= getattr(event, "start", 0) <= (event_time(event) or 0) < _MAX_SECONDS
        else None
    )


def _session_folder(path: Path) -> Path:
    if (path / HEADER_FILE).is_file():
        return path
    inside = sorted(header.parent for header in path.glob(f"*/{HEADER_FILE}"))
    if len(inside) > 1:
        raise AffectError(
            f"{path} holds {len(inside)} sessions. Name one, such as {inside[-1]}.", "bad_session"
        )
    if not inside:
        raise AffectError(
            f"{path} holds no session. Name a folder that --record wrote.", "bad_session"
        )
    return inside[0]
