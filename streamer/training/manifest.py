"""Reading a corpus from its manifest."""

import math
import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamer.errors import AffectError
from streamer.scoring.model import RATINGS, Target
from streamer.support.tables import NO_VALUE, Row, Scale, rating_scales, read_table, refuse_outlier

_NOT_A_RATER = re.compile(r"sd|std|se|var|mean|avg|median|min|max|n|count|z|norm|pred\w*|conf\w*")


@dataclass(frozen=True)
class Clip:
    path: Path | None
    start: float = 0.0
    end: float = math.inf
    text: str | None = None
    place: str = ""


@dataclass
class Corpus:
    """Ratings are on -1 to 1, NaN where missing; a missing emotion is the empty string."""

    clips: list[Clip]
    speakers: np.ndarray
    targets: dict[Target, np.ndarray]
    raters: dict[Target, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def is_known(values: np.ndarray) -> np.ndarray:
    return values != "" if values.dtype.kind == "U" else ~np.isnan(values)


def read_manifest(path: Path, scale: Scale | None = None) -> Corpus:
    header, rows = read_table(
        path,
        lambda names: "path" in names or ("text" in names and len(names) > 1),
        "the column path, and any of speaker, valence, arousal, emotion, text, start and end",
    )
    if not any(row.text("text") for row in rows):  # an empty column is no transcript
        for row in rows:
            row.cells.pop("text", None)
    corpus = Corpus([_clip(row, path.parent) for row in rows], _speakers(rows), {})
    if not rows[0].text("speaker"):
        corpus.notes.append("With no speaker column, each file counts as its own speaker.")

    ratings = {name: values for name in RATINGS if (values := _ratings(name, header, rows)).size}
    if ratings:
        width = max(values.size for values in ratings.values())
        columns = np.column_stack([np.resize(values, width) for values in ratings.values()])
        if not scale:
            refuse_outlier(rows, np.hstack(list(ratings.values())))
        scales = [scale] * len(ratings) if scale else rating_scales(columns)
        for (name, values), ends in zip(ratings.items(), scales, strict=True):
            _add_rating(corpus, name, ends.normalise(values), rows, ends)
            if not scale:
                corpus.notes.append(f"Reading {name} on a scale from {ends}; --scale changes that.")
    emotions = np.array([row.label("emotion") for row in rows])
    emotions[np.isin(emotions, list(NO_VALUE - {"none"}))] = ""
    if is_known(emotions).any():
        corpus.targets["emotion"] = emotions
    if not corpus.targets:
        raise AffectError(f"{path}: no row has a valence, an arousal or an emotion.", "bad_table")
    return corpus


def _clip(row: Row, folder: Path) -> Clip:
    if not row.text("path") and ("path" in row.cells or "text" not in row.cells):
        raise row.fault("the path is empty.")
    start, end = row.number("start"), row.number("end")
    start, end = 0.0 if math.isnan(start) else start, math.inf if math.isnan(end) else end
    if not 0 <= start < end:
        raise row.fault("start and end are seconds from 0, with the end after the start.")
    path = _locate(row.text("path"), folder) if row.text("path") else None
    return Clip(path, start, end, row.cells.get("text"), row.place)


def _locate(name: str, folder: Path) -> Path:
    """A manifest written on Windows or macOS may spell a name otherwise than the disk does."""
    spelled = name.replace("\\", "/")
    forms = [spelled, unicodedata.normalize("NFC", spelled), unicodedata.normalize("NFD", spelled)]
    if drive := re.match(r"[a-zA-Z]:/(.*)", spelled):  # the corpus has moved, with its manifest
        parts = drive[1].split("/")
        forms += ["/".join(parts[first:]) for first in range(len(parts))]
    candidates = [folder / os.path.expanduser(form) for form in forms]
    return next((path for path in candidates if os.path.exists(path)), candidates[0])


def _speakers(rows: list[Row]) -> np.ndarray:
    named = [row.label("speaker") for row in rows]
    if not any(named):
        return np.array([row.text("path") or row.place for row in rows])
    if not all(named):
        raise rows[named.index("")].fault("the speaker is empty, but other rows name theirs.")
    return np.array(named)


def _ratings(name: Target, header: list[str], rows: list[Row]) -> np.ndarray:
    """The rating's own column, then one for each rater; empty if none has a value."""
    pattern = re.compile(rf"{name}[ _.-]?(\w+)|(\w+?)[ _.-]{name}")
    matches = [match for column in header if (match := pattern.fullmatch(column))]
    raters = [match[0] for match in matches if not _NOT_A_RATER.fullmatch(match[1] or match[2])]
    values = np.array([[row.number(column) for column in (name, *raters)] for row in rows])
    return values[:, :0] if np.isnan(values).all() else values


def _add_rating(
    corpus: Corpus, name: Target, values: np.ndarray, rows: list[Row], scale: Scale
) -> None:
    if len(outside := np.flatnonzero((np.abs(values) > 1 + 1e-9).any(axis=1))):
        raise rows[outside[0]].fault(f"{name} lies outside the scale from {scale}.")
    raters = values[:, 1:]
    pooled = np.ma.masked_invalid(raters).mean(axis=1).filled(np.nan) if raters.size else np.nan
    corpus.targets[name] = np.where(np.isnan(values[:, 0]), pooled, values[:, 0])
    if raters.shape[1] > 1:
        corpus.raters[name] = raters
