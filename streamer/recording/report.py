"""A session as one HTML page that needs no network."""

import base64
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from streamer.errors import AffectError
from streamer.protocol import events
from streamer.recording.format import AUDIO_FILE
from streamer.recording.methods import methods_paragraph
from streamer.recording.reading import Session
from streamer.support.outputs import relative_path
from streamer.web.pages import render_page

log = logging.getLogger(__name__)

MAX_EMBEDDED_SECONDS = 1800  # longer audio would make the page slow to write and to open
_FIELDS = """session id time start end valence arousal valence_interval arousal_interval
    emotion text quality voice words_status""".split()
_SHOWN = events.Sound, events.Gap, events.Marker, events.Alert, events.SessionEnd
_FOLDERS = re.compile(r"(?<![\w/])(?:[A-Za-z]:)?(?:[/\\][^/\\:]+)+[/\\]")


def render(session: Session, folder: Path, *, with_audio: bool = True) -> str:
    """`folder` is where the page will lie, for the link to audio that is too long to embed."""
    start, sources = session.header.start, []
    try:
        if session.audio and with_audio:
            is_long = session.duration > MAX_EMBEDDED_SECONDS
            sources = _links(session.audio, folder) if is_long else [_embedded(session.audio)]
    except AffectError:
        session.problems.append(f"{AUDIO_FILE} is damaged, so the report has no sound.")
        log.warning(session.problems[-1])
    # A report is passed on, so it names no folder of its maker's.
    name = (
        re.split(r"[/\\]", start.source)[-1] if not start.time else _without_folders(start.source)
    )
    heard = session.sound_file if sources else None
    data = {
        "started": session.header.started,
        "duration": session.duration,
        "methods": _without_folders(methods_paragraph(start)),
        "events": list(_events(session, name)),
        "audio": sources,
        "rated_path": heard and relative_path(heard, folder),
    }
    return render_page("report", f"{name}, {session.header.started[:16].replace('T', ' ')}", data)


def _without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def _events(session: Session, name: str) -> Iterator[dict[str, Any] | events.Event]:
    """Those that the view shows, with the fields that it reads. No warning is taken back."""
    start = session.header.start
    yield {
        "type": "session.start",
        "session": start.session,
        "source": name,
        "time": start.time,
        "settings": {"private": start.settings.get("private")},
    }
    for number, problem in enumerate(session.problems[-3:]):
        yield {"type": "error", "code": f"problem {number}", "message": problem}
    for each in session.utterances:
        rated = [{"word": w.word, "valence": w.valence} for w in each.words or () if w.valence]
        own = {"type": "utterance", "speaker": events.speaker_of(each), "words": rated}
        yield {field: getattr(each, field) for field in _FIELDS} | own
    yield session.summary
    for event in session.events:
        if isinstance(event, events.Notice | events.Error):
            message = _without_folders(event.message.replace(start.source, name))
            yield {"type": event.type, "code": event.code, "message": message}
        elif isinstance(event, _SHOWN):
            yield event


def _links(audio: Path, folder: Path) -> list[str]:
    """A browser follows ".." by the name that the page was opened by, through a link or not."""
    if audio.resolve().drive != folder.resolve().drive:
        return [audio.resolve().as_uri()]
    ways = (
        os.path.relpath(audio.resolve(), each) for each in (folder.resolve(), folder.absolute())
    )
    return [quote(os.fsencode(Path(way).as_posix())) for way in dict.fromkeys(ways)]


def _embedded(audio: Path) -> str:
    import numpy as np

    from streamer.audio.encoding import write_audio
    from streamer.audio.files import AudioFile

    with tempfile.TemporaryDirectory() as name, AudioFile(audio) as file:
        packed = Path(name) / "audio.opus"
        write_audio(
            packed, (np.nan_to_num(block).clip(-1, 1).mean(axis=1) for block in file.blocks())
        )
        if not file.duration:
            raise AffectError("It is empty.")
        return f"data:audio/ogg;base64,{base64.b64encode(packed.read_bytes()).decode()}"
