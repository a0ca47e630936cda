"""A session as one HTML page that needs no network."""

import base64
import logging
import os
import tempfile
from pathlib import Path
from string import Template
from urllib.parse import quote

import msgspec

from streamer.errors import AffectError
from streamer.protocol.events import speaker_of
from streamer.recording.format import AUDIO_FILE
from streamer.recording.reading import Session
from streamer.support.locations import WEB

log = logging.getLogger(__name__)

MAX_EMBEDDED_SECONDS = 1800  # longer audio would make the page slow to write and to open
_FIELDS = """start end valence arousal valence_interval arousal_interval
    emotion text quality""".split()


def render(session: Session, folder: Path, *, with_audio: bool = True) -> str:
    """`folder` is where the page will lie, for the link to audio that is too long to embed."""
    start, audio = session.header.start, None
    try:
        if session.audio and with_audio:
            audio = _audio_url(session.audio, session.duration, folder)
    except AffectError:
        session.problems.append(f"{AUDIO_FILE} is damaged, so the report has no sound.")
        log.warning(session.problems[-1])
    parts = {
        "affect-streamer": start.version,
        **start.models,
        "recogniser": start.recognizer,
        "lexicon": start.lexicon,
    }
    data = {
        "source": start.source,
        "started": session.header.started,
        "duration": session.duration,
        "summary": session.summary,
        "details": " ".join(
            [*session.problems[-3:], "; ".join(f"{k}: {v}" for k, v in parts.items() if v) + "."]
        ),
        "utterances": [
            {name: getattr(each, name) for name in _FIELDS} | {"speaker": speaker_of(each)}
            for each in session.utterances
        ],
        "markers": sorted(session.markers, key=lambda marker: marker.at),
        "gaps": session.gaps,
        "several": len(session.by_speaker) > 1,
        "audio": audio,
    }
    page, style, *scripts = (
        (WEB / name).read_text(encoding="utf-8")
        for name in ("report.html", "view.css", "view.js", "report.js")
    )
    # With "<" escaped, no transcript or label can end the script element.
    embedded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    return Template(page).substitute(style=style, script="\n".join(scripts), session=embedded)


def _audio_url(audio: Path, seconds: float, folder: Path) -> str | None:
    if seconds > MAX_EMBEDDED_SECONDS:
        same_drive = audio.absolute().drive == folder.drive
        return (
            quote(Path(os.path.relpath(audio, folder)).as_posix())
            if same_drive
            else audio.absolute().as_uri()
        )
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
