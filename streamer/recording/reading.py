"""Opening a recorded session."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from streamer.analysis.summary import Summariser
from streamer.errors import AffectError
from streamer.protocol.events import (
    Event,
    Gap,
    Marker,
    Prosody,
    SessionEnd,
    Summary,
    Utterance,
    decode,
    speaker_of,
)
from streamer.recording.format import AUDIO_FILE, EVENTS_FILE, FORMAT, HEADER_FILE, Header
from streamer.support.clocks import parse_iso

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
        summariser = Summariser(self.header.start.settings.get("speakers"))
        for event in self.events:
            summariser.observe(event)
        return summariser.summary()

    @property
    def markers(self) -> list[Marker]:
        return [event for event in self.events if isinstance(event, Marker)]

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
        return [*own, Path(self.header.start.source)]

    def table(self) -> dict[str, list[Any]]:
        """Columns with a row per utterance, for ``pandas.DataFrame``."""
        own = "id channel start end time end_time valence arousal emotion text words_status".split()
        columns = {name: [getattr(each, name) for each in self.utterances] for name in own}

        def add(name: str, part: str, key: Any) -> None:
            parts = [getattr(each, part) for each in self.utterances]
            plain = [
                msgspec.structs.asdict(p) if isinstance(p, msgspec.Struct) else p for p in parts
            ]
            columns[name] = [p and (p.get(key) if isinstance(p, dict) else p[key]) for p in plain]

        for rating in ("valence", "arousal"):
            add(f"{rating}_low", f"{rating}_interval", 0)
            add(f"{rating}_high", f"{rating}_interval", 1)
            add(f"voice_{rating}", "voice", rating)
            add(f"text_{rating}", "text_scores", rating)
        for label in sorted({label for each in self.utterances for label in each.emotions or ()}):
            add(f"p_{label}", "emotions", label)
        for name in Prosody.__struct_fields__:
            add(name, "prosody", name)
        columns["quality"] = [" ".join(each.quality) for each in self.utterances]
        columns["speaker"] = list(map(speaker_of, self.utterances))
        return columns


def load_session(path: str | PathLike[str]) -> Session:
    """Open a session's folder, or a folder that holds exactly one session."""
    folder = _session_folder(Path(path))
    try:
        text = (folder / HEADER_FILE).read_bytes()
        if (version := msgspec.json.decode(text, type=dict).get("format")) != FORMAT:
            raise AffectError(
                f"{folder} has format {version}, which needs a newer affect-streamer."
            )
        session = Session(folder, msgspec.json.decode(text, type=Header), [], [])
        with (folder / EVENTS_FILE).open("rb") as log:
            for number, line in enumerate(log, 1):
                if event := _event_of(line):
                    session.events.append(event)
                elif line.strip() and line.endswith(b"\n"):
                    session.problems.append(
                        f"Line {number} of {EVENTS_FILE} is damaged, and was left out."
                    )
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise AffectError(
            f"{folder} cannot be opened as a session: {error}.", "bad_session"
        ) from error
    if not (session.events and isinstance(session.events[-1], SessionEnd)):
        session.problems.append(
            "The session has no end: it is still being recorded, or was cut short."
        )
    return session


def _event_of(line: bytes) -> Event | None:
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
