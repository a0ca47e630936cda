"""A table that this product exported, with a user's ratings added, as a manifest."""

import re

from streamer.errors import AffectError
from streamer.scoring.model import RATINGS
from streamer.support.tables import NO_VALUE, Row
from streamer.training.columns import emotion_column, rating_columns

SPLIT_CHANNEL = " channel"  # no header has this name, since they are stripped

_ONLY_OURS = {"words_status", "voice_valence", "voice_arousal", "text_valence", "p_neutral"}
_TOGETHER = (
    {"source", "session", "start", "end"},
    {"source", "version", "model"},
    {"id", "channel", "start", "end", "end_time"},
)
_OUR_SCORES = re.compile(r"emotion|p_.*|(voice_|text_)?(valence|arousal)(_low|_high)?")


def is_exported(header: list[str]) -> bool:
    return bool(_ONLY_OURS & set(header)) or any(names <= set(header) for names in _TOGETHER)


def users_part(header: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The columns without the product's scores, and the rows that the user has rated."""
    header = [name for name in header if not _OUR_SCORES.fullmatch(name)]
    emotion = emotion_column(header)
    found = [rating_columns(name, header) for name in RATINGS]
    theirs = [c for c in (emotion, *(c for each in found for c in (each.own, *each.raters))) if c]
    if not (rated := [r for r in rows if any(r.text(c).lower() not in NO_VALUE for c in theirs)]):
        raise AffectError(
            f"{rows[0].path}: its valence, arousal and emotion are this product's own scores. Put "
            "your ratings in new columns, such as valence_ann, arousal_ann and emotion_ann.",
            "bad_table",
        )
    sounds = [row.text("path") or row.text("source") for row in rows]
    split = {s for s, row in zip(sounds, rows, strict=True) if row.text("channel") not in ("", "0")}
    for sound, row in zip(sounds, rows, strict=True):
        row.cells["speaker"] = _person(row, sound)
        row.cells["emotion"] = row.text(emotion) if emotion else ""
        row.cells[SPLIT_CHANNEL] = row.text("channel") if sound in split else ""
        if sound:
            row.cells["path"] = sound
    return header, rated


def _person(row: Row, sound: str) -> str:
    """S1 is someone else in each recording, unless the recordings are of one participant."""
    if not re.fullmatch(r"S\d+", row.text("speaker")):
        return row.text("speaker") or sound
    return row.text("participant") or f"{sound} {row.text('speaker')}".strip()
