"""A session in the formats of other tools."""

import bisect
import html
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from streamer.protocol.events import Utterance
from streamer.recording.reading import Session
from streamer.support.clocks import iso, parse_iso
from streamer.support.progress import printable
from streamer.support.spreadsheets import write_csv

Format = Literal["csv", "series", "textgrid", "vtt", "audacity"]


def export(session: Session, kind: Format, path: Path, rate: float = 10) -> None:
    if kind == "textgrid":
        _write_textgrid(session, path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if kind == "csv":
            table = session.table()
            write_csv(file, [table, *zip(*table.values(), strict=True)])
        elif kind == "series":
            write_csv(file, _series(session, rate))
        else:
            file.writelines(_subtitles(session) if kind == "vtt" else _audacity_labels(session))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _scores(utterance: Utterance) -> str:
    ratings = {"valence": utterance.valence, "arousal": utterance.arousal}
    parts = [f"{name} {value:+.2f}" for name, value in ratings.items() if value is not None]
    return ", ".join(filter(None, [utterance.emotion, *parts])) or "speech"


def _caption(utterance: Utterance) -> str:
    return _one_line(f"{utterance.text or ''} [{_scores(utterance)}]")


def _utc_leads(session: Session) -> list[tuple[float, float]]:
    """Audio times, each with UTC less audio time from there on."""
    placed = [(getattr(e, "start", getattr(e, "at", None)), e.time) for e in session.events]
    placed += [(gap.end, gap.end_time) for gap in session.gaps]
    return sorted((at, parse_iso(time) - at) for at, time in placed if at is not None and time)


def _series(session: Session, rate: float) -> Iterator[list[object]]:
    channels, names = session.header.speakers, ("valence", "arousal", "emotion")
    suffixes = [f"_{channel}" for channel in channels] if len(channels) > 1 else [""]
    yield ["seconds", "time", *(name + suffix for suffix in suffixes for name in names)]
    leads = _utc_leads(session)
    spoken = [
        [each for each in session.utterances if each.channel == channel] for channel in channels
    ]
    starts = [[each.start for each in own] for own in spoken]
    for index in range(int(session.duration * rate) + 1):
        at = round(index / rate, 6)
        lead = leads[max(0, bisect.bisect(leads, (at, float("inf"))) - 1)][1] if leads else None
        row: list[object] = [at, None if lead is None else iso(at + lead)]
        for own, own_starts in zip(spoken, starts, strict=True):
            latest = bisect.bisect(own_starts, at) - 1
            speaking = latest >= 0 and at < own[latest].end
            row += [getattr(own[latest], name) if speaking else None for name in names]
        yield row


def _subtitles(session: Session) -> Iterator[str]:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    several = len(session.header.speakers) > 1
    cues = [
        (each.start, each.end, f"<v channel {each.channel}>" * several, _caption(each))
        for each in session.utterances
    ]
    cues += [
        (each.at, each.at + 1, "", _one_line(f"[marker: {each.label}]")) for each in session.markers
    ]
    yield "WEBVTT\n"
    for start, end, voice, text in sorted(cues):
        yield f"\n{clock(start)} --> {clock(end)}\n{voice}{html.escape(text, quote=False)}\n"


def _audacity_labels(session: Session) -> Iterator[str]:
    several = len(session.header.speakers) > 1
    labels = [
        (u.start, u.end, f"channel {u.channel}: " * several + _caption(u))
        for u in session.utterances
    ]
    labels += [(each.at, each.at, _one_line(each.label)) for each in session.markers]
    return (f"{start:.6f}\t{end:.6f}\t{text}\n" for start, end, text in sorted(labels))


def _write_textgrid(session: Session, path: Path) -> None:
    from praatio import textgrid

    end = max(session.duration, 0.001)
    grid = textgrid.Textgrid(0, end)
    for channel in session.header.speakers:
        own = [each for each in session.utterances if each.channel == channel]
        tiers = {
            "utterances": [(each.start, each.end, each.text or "speech") for each in own],
            "words": [
                (word.start, word.end, word.word) for each in own for word in each.words or ()
            ],
            "affect": [(each.start, each.end, _scores(each)) for each in own],
        }
        for name, spans in tiers.items():
            suffix = f"-{channel}" if len(session.header.speakers) > 1 else ""
            grid.addTier(
                textgrid.IntervalTier(name + suffix, list(_in_sequence(spans, end)), 0, end)
            )
    points: dict[float, list[str]] = {}  # Praat keeps one point for each time
    for marker in session.markers:
        points.setdefault(marker.at, []).append(_one_line(marker.label))
    grid.addTier(
        textgrid.PointTier(
            "markers", [(at, "; ".join(all_)) for at, all_ in points.items()], 0, end
        )
    )
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _in_sequence(
    spans: list[tuple[float, float, str]], limit: float
) -> Iterator[tuple[float, float, str]]:
    """A tier cannot hold spans that overlap, as rounded times can."""
    reached = 0.0
    for start, end, label in spans:
        if (start := max(start, reached)) < (end := min(end, limit)):
            yield start, end, _one_line(label)
            reached = end
