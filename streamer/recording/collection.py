"""The sessions in folders and in JSON Lines, one at a time."""

import logging
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import webencodings

from streamer.errors import AffectError
from streamer.protocol.events import PASSING, Error, Event, SessionEnd, SessionStart
from streamer.recording.format import HEADER_FILE, Header
from streamer.recording.reading import NO_END, Session, event_of, load_session
from streamer.support.recordings import Recording, is_table, read_recordings

log = logging.getLogger(__name__)

_STDIN = Path("-")
_LINE_SUFFIXES = (".jsonl", ".ndjson")
_LONGEST_LINE = 16 << 20


class Gatherer:
    """Sorts events into their sessions, which may be interleaved. `path` is where they are from."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: dict[str, Session] = {}

    def take(self, event: Event) -> Session | None:
        """The session that this event ends."""
        if isinstance(event, SessionStart):
            count = event.channels if event.settings.get("split_channels") else 1
            header = Header(
                started=event.time or "", audio="none", speakers=list(range(count)), start=event
            )
            self._open.setdefault(event.session, Session(self._path, header, [], []))
        if event.session in self._open and event.type not in PASSING:
            self._open[event.session].events.append(event)
        return self._open.pop(event.session, None) if isinstance(event, SessionEnd) else None

    def knows(self, event: Event) -> bool:
        return isinstance(event, SessionStart) or event.session in self._open

    def unfinished(self) -> list[Session]:
        for session in self._open.values():
            session.problems.append(NO_END)
        return list(self._open.values())


def _lines(file: BinaryIO) -> Iterator[str]:
    """PowerShell redirects output as UTF-16, with a byte order mark."""
    rest = ""
    for text in webencodings.iter_decode(iter(partial(file.read, 1 << 20), b""), "utf-8")[0]:
        *whole, rest = (rest[-_LONGEST_LINE:] + text).split("\n")
        yield from whole
    yield rest


def _from_lines(path: Path, file: BinaryIO) -> Iterator[Session]:
    gatherer, known, left_out = Gatherer(path), 0, list[int]()
    for number, line in enumerate(_lines(file), 1):
        event = event_of(line)
        known += event is not None
        if event and gatherer.knows(event):
            yield from filter(None, [gatherer.take(event)])
        elif isinstance(event, Error):
            log.warning("%s, line %d has no rows: %s", path, number, event.message)
        elif line.strip():
            left_out.append(number)
        if len(left_out) > 100 and not known:
            break
    if not known:
        raise AffectError(
            f"{path} is no session, nor JSON Lines of events. For audio, run `affect analyze`.",
            "bad_session",
        )
    if left_out:
        log.warning(
            "%s: %d lines are damaged or have no session.start before them, from line %d.",
            path,
            len(left_out),
            left_out[0],
        )
    yield from gatherer.unfinished()


def stored_in(path: Path) -> list[Path]:
    """Sessions' folders, and files of events."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, inner, files in os.walk(path):
        inner[:] = sorted(n for n in inner if HEADER_FILE not in files and not n.startswith("."))
        if HEADER_FILE in files:
            found.append(Path(folder))
        else:
            found += [Path(folder, n) for n in sorted(files) if n.lower().endswith(_LINE_SUFFIXES)]
    if not found:
        raise AffectError(
            f"{path} holds no session. Name a folder that --record wrote.", "bad_session"
        )
    return found


def _load(path: Path) -> Iterable[Session]:
    if path == _STDIN:
        yield from _from_lines(path, sys.stdin.buffer)
    elif path.is_dir():
        yield load_session(path)
    else:
        with path.open("rb") as file:
            yield from _from_lines(path, file)


def _holds_sessions(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _LINE_SUFFIXES


class Collection:
    """`paths` may also be tables of recordings, whose columns become the sessions' tags.

    A table's row names sessions, or the audio file that sessions were made of.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        rows = [row for path in paths if is_table(path) for row in read_recordings(path)]
        named = [row for row in rows if _holds_sessions(row.path)]
        named += [Recording(path, {}) for path in paths if not is_table(path)]
        self._stored = [Recording(p, each.tags) for each in named for p in stored_in(each.path)]
        self._audio = {row.path.resolve(): row for row in rows if not _holds_sessions(row.path)}
        self._by_name = defaultdict(list)
        for file in self._audio:
            self._by_name[file.name].append(file)
        self.files = [*paths, *(each.path for each in self._stored)]
        if not self._stored:
            raise AffectError(
                f"{paths[0]} lists audio. Run `affect analyze {paths[0]} --record DIR`, "
                "and then name DIR here.",
                "usage",
            )

    def __iter__(self) -> Iterator[Session]:
        seen, sources = set[str](), Counter[Path]()
        for place in self._stored:
            for session in _load(place.path):
                start = session.header.start
                if start.session in seen:
                    continue
                seen.add(start.session)
                file = self._audio_of(session)
                start.tags |= place.tags | (self._audio[file].tags if file in self._audio else {})
                sources[file] += not start.time and start.source != "stdin"
                for problem in session.problems[-3:]:
                    log.warning("%s: %s", session.path, problem)
                yield session
        if absent := [row.path for file, row in self._audio.items() if file not in sources]:
            log.warning("No session is of %s (%d such rows).", absent[0], len(absent))
        if twice := [file for file, count in sources.items() if count > 1]:
            log.warning("%s has several sessions (%d such files).", twice[0].name, len(twice))

    def _audio_of(self, session: Session) -> Path:
        """JSON Lines only tell the path from where they were made, so a lone name counts too."""
        file = Path(os.path.realpath(str(session.analysed_file).replace("\0", "")))
        alike = self._by_name.get(file.name, [])
        return alike[0] if len(alike) == 1 and not os.path.exists(file) else file
