"""Formats that list one span after another: subtitles, RTTM, Audacity's labels and tables."""

import html
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

from streamer.errors import AffectError
from streamer.segments.spans import Span, from_captions
from streamer.support.tables import NO_VALUE, Row, read_table, read_text

_CLOCK = re.compile(r"(?:(\d+):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)")
_COLUMNS = {
    "start": ("start", "begin", "onset", "tmin", "xmin", "start_time", "start time", "from"),
    "end": ("end", "stop", "offset", "tmax", "xmax", "end_time", "end time", "to"),
    "duration": ("duration",),
    "text": ("text", "transcript", "transcription", "words"),
    "speaker": ("speaker", "tier"),
    "recording": ("path", "source", "file"),
}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((n, line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip())


def _seconds(row: Row, column: str) -> float:
    if clock := _CLOCK.fullmatch(row.text(column)):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    if math.isnan(seconds := row.number(column)):
        raise row.fault(f"{column} is empty.")
    return seconds


def _span(place: str, start: str, end: str) -> Span:
    try:
        row = Row(Path(), 0, {"start": start, "end": end})
        return Span(_seconds(row, "start"), _seconds(row, "end"), place=place)
    except AffectError as error:
        raise Span(0, 0, place=place).fault(f"'{start}' and '{end}' are not two times.") from error


def read_subtitles(path: Path) -> list[Span]:
    import webvtt
    from webvtt.errors import MalformedCaptionError, MalformedFileError

    text, kind = read_text(path), path.suffix[1:].lower()
    try:
        cues = webvtt.from_buffer(io.StringIO(text.lstrip()), format=kind).captions
    except (MalformedFileError, MalformedCaptionError, ValueError) as error:
        raise AffectError(f"{path}: these are not {kind} subtitles.", "bad_segments") from error
    spans: list[Span] = []
    # The parser passes over a cue that it cannot read. That would be a span lost unseen.
    for number, line in _lines(path):
        if timing := re.match(r"\s*(\d\S*)\s*--?>\s*(\S*)", line):
            span = _span(f"{path}, line {number}", timing[1], timing[2])
            cue = cues[len(spans)] if len(spans) < len(cues) else None
            if cue is None or abs(_span("", cue.start, cue.end).start - span.start) > 0.002:
                raise span.fault("this cue cannot be read. Check its number, times and text.")
            words = re.sub(r"\{\\.*?\}", "", html.unescape(cue.text))
            spans.append(span._replace(text=words, speaker=cue.voice and html.unescape(cue.voice)))
    return from_captions(spans)


def read_rttm(path: Path) -> list[Span]:
    spans = []
    for number, line in _lines(path):
        if (fields := line.split())[0].upper() != "SPEAKER":
            continue
        if len(fields) < 8:
            raise AffectError(
                f"{path}, line {number}: RTTM needs 8 fields or more.", "bad_segments"
            )
        span = _span(f"{path}, line {number}", fields[3], fields[4])
        speaker = None if fields[7] == "<NA>" else fields[7]
        if span.end:  # so far the duration
            end = round(span.start + span.end, 6)
            spans.append(span._replace(end=end, speaker=speaker, recording=fields[1]))
    return spans


def read_labels(path: Path) -> list[Span]:
    """Audacity's. Other programs save tables as .txt too, and those begin with a header."""
    lines = [(n, line) for n, line in _lines(path) if line[0] != "\\"]  # a label's frequencies
    if lines and not re.match(r"\s*-?[\d.,]+\s", lines[0][1]):
        return read_rows(path)
    spans = []
    for number, line in lines:
        start, end, text = [*line.split(maxsplit=2), "", ""][:3]
        spans.append(_span(f"{path}, line {number}", start, end)._replace(text=text))
    return from_captions(spans)


def read_rows(path: Path) -> list[Span]:
    def columns(header: list[str]) -> dict[str, str]:
        return {key: next((n for n in names if n in header), "") for key, names in _COLUMNS.items()}

    def is_header(header: list[str]) -> bool:
        named = columns(header)
        return bool(named["start"] and (named["end"] or named["duration"]))

    table = read_table(path, is_header, "the columns start and end, in seconds")
    named, spans = columns(table.header), []
    for row in table.rows:
        start = _seconds(row, named["start"])
        end = _seconds(row, named["end"] or named["duration"]) + start * (not named["end"])
        if start == end:
            raise row.fault("the span ends where it starts.")
        text, speaker, recording = (
            row.text(named[key]) if named[key] else "" for key in ("text", "speaker", "recording")
        )
        speaker = "" if speaker.lower() in NO_VALUE else speaker
        channel = int(row.text("channel")) if row.text("channel").isdecimal() else None
        spans.append(Span(start, end, text or None, speaker or None, channel, recording, row.place))
    return spans
