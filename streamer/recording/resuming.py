"""What a folder of sessions already holds of a batch."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from streamer.errors import AffectError
from streamer.protocol.events import SessionEnd
from streamer.recording.format import EVENTS_FILE, HEADER_FILE, UNFINISHED, Analysed, encode_header
from streamer.recording.reading import event_of, read_header
from streamer.support.outputs import relative_path, writing
from streamer.support.recordings import Tags

_WHOLE = ("finished", "cut_short")  # the second is of a file that is itself short


def identify(path: Path, settings: object, folder: Path) -> Analysed:
    """A file's contents count and not its date, so a study can be copied or moved as a whole."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr(settings).encode(errors="replace"))
    return Analysed(relative_path(path, folder), digest.hexdigest()[:32])


def _is_whole(session: Path) -> bool:
    with suppress(OSError), (session / EVENTS_FILE).open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 1024))
        last = event_of(log.read().rstrip().rpartition(b"\n")[2])
        return isinstance(last, SessionEnd) and last.reason in _WHOLE
    return False


def earlier_sessions(folder: Path) -> dict[str, list[str]]:
    """The names of the sessions of each file, by its `Analysed.path`."""
    found = defaultdict(list)
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        if name.startswith(".") and name.endswith(UNFINISHED) and "Z-" in name:
            shutil.rmtree(folder / name, ignore_errors=True)
            continue
        with suppress(AffectError):
            if file := read_header(folder / name).file:
                found[file.path].append(name)
    return found


def reuse(sessions: Sequence[Path], file: Analysed, tags: Tags) -> Path | None:
    """The one that is whole and of these settings, with its tags brought up to date.

    Those of these settings that were cut short are removed, since all they hold is made again.
    """
    whole = None
    for session in sessions:
        if (header := read_header(session)).file != file:
            continue
        if not _is_whole(session):
            doomed = session.rename(session.with_name(f".{session.name}{UNFINISHED}"))
            shutil.rmtree(doomed)
            continue
        whole = session
        if header.start.tags != (merged := header.start.tags | tags):
            header.start.tags = merged
            with writing(session / HEADER_FILE, force=True) as staged:
                staged.write_bytes(encode_header(header))
    return whole
