"""Finding the segments of a recording, and reading them."""

import itertools
import os
import unicodedata
from collections import defaultdict
from functools import lru_cache
from pathlib import Path, PurePosixPath

from streamer.errors import AffectError
from streamer.segments import listings, tiers
from streamer.segments.spans import Span
from streamer.support.outputs import safe_name
from streamer.support.recordings import Recording
from streamer.support.tables import locate

_READERS = {
    ".textgrid": tiers.read_textgrid,
    ".eaf": tiers.read_elan,
    ".rttm": listings.read_rttm,
    ".srt": listings.read_subtitles,
    ".vtt": listings.read_subtitles,
    ".txt": listings.read_labels,
    ".csv": listings.read_rows,
    ".tsv": listings.read_rows,
}
_ALSO_FOR_OTHER_THINGS = (".txt", ".csv", ".tsv")


def _key(name: str) -> str:
    """Names match whatever their case, and as our exports spell them."""
    return safe_name(f"{unicodedata.normalize('NFC', name)}.x").casefold()


@lru_cache(maxsize=1)  # one file may serve a whole batch
def _by_recording(path: Path, _changed: int) -> dict[str, list[Span]]:
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise AffectError(
            f"{path}: Segments come from TextGrid, eaf, rttm, srt, vtt, txt, csv and tsv files.",
            "usage",
        )
    groups = defaultdict(list)
    for span in sorted(reader(path), key=lambda span: (span.start, span.end)):
        groups[span.recording].append(span)
    return groups


def _read(path: Path) -> dict[str, list[Span]]:
    return _by_recording(path, path.stat().st_mtime_ns if path.is_file() else 0)


def read_segments(path: Path, audio: Path, *, is_shared: bool = False) -> list[Span]:
    """The spans of `audio`. A file that `is_shared` by several recordings must name this one."""
    groups = _read(path)
    if len(groups) < 2 and not is_shared:
        return next(iter(groups.values()), [])
    own, last_parts = _key(audio.stem), (PurePosixPath(n.replace("\\", "/")) for n in groups)
    names = [
        name
        for name, part in zip(groups, last_parts, strict=True)
        if own in (_key(part.name), _key(part.stem))
    ]
    if len(names) > 1:
        names = [name for name in names if locate(name, path).resolve() == audio.resolve()]
    if not names:
        raise AffectError(f"{path} has no segments for {audio.name}.", "bad_segments")
    return [span for name in names for span in groups[name]]


def _nearness(segments: Path, audio: Path) -> tuple[int, bool, bool]:
    """Folders of the same names count most; then the exact name, and a format made for spans."""
    pairs = zip(
        segments.resolve().parent.parts[::-1], audio.resolve().parent.parts[::-1], strict=False
    )
    shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
    is_exact = _key(segments.stem) == _key(audio.stem)
    return shared, is_exact, segments.suffix.lower() not in _ALSO_FOR_OTHER_THINGS


def with_segments(recordings: list[Recording], place: Path) -> list[Recording]:
    """Each with its file of segments: `place` itself or, in that folder, the one of its name."""
    if not place.is_dir():
        if "" in _read(place) and len(recordings) > 1:
            raise AffectError(
                f"{place} does not say which recording it is of. For several, give --segments "
                "a folder, with a file named after each.",
                "usage",
            )
        return [each._replace(segments=place) for each in recordings]
    named = defaultdict(list)
    for folder, _, files in os.walk(place):
        for file in (Path(folder, name) for name in sorted(files)):
            if file.suffix.lower() in _READERS and not file.name.startswith("."):
                for name in {_key(file.stem), _key(Path(file.stem).stem)}:  # as in talk.en.srt
                    named[name].append(file)
    wanted = [{f: _nearness(f, r.path) for f in named[_key(r.path.stem)]} for r in recordings]
    claims = defaultdict(list)
    for file, nearness in itertools.chain.from_iterable(each.items() for each in wanted):
        claims[file].append(nearness)

    def choose(audio: Path, files: dict[Path, tuple[int, bool, bool]]) -> Path | str:
        own = {file: near for file, near in files.items() if near == max(claims[file])}
        best = [file for file, near in own.items() if near == max(own.values())]
        if not best:
            return f"{place} holds no segments named {audio.stem}."
        if len(best) > 1:
            return f"Both {best[0]} and {best[1]} could be its segments. Keep one of them."
        if claims[best[0]].count(own[best[0]]) > 1:
            return f"{best[0]} could be of several recordings. Put it in a folder named as theirs."
        return best[0]

    pairs = zip(recordings, wanted, strict=True)
    return [each._replace(segments=choose(each.path, files)) for each, files in pairs]
