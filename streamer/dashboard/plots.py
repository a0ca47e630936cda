"""The valence-arousal plane and the two timelines, drawn in characters."""

import itertools

from rich.text import Text

from streamer.dashboard.state import State
from streamer.protocol.events import Scored, speaker_of

Cell = tuple[str, str]

_TRAIL = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"
EMOTION_COLOURS = {
    "anger": "red",
    "happiness": "green",
    "sadness": "blue",
    "fear": "magenta",
    "disgust": "yellow",
}
_SPEAKER_COLOURS = ("cyan", "magenta", "yellow", "green", "blue", "red")
_SPEAKER_MARKS = "━═┅╍"  # so that traces differ without colour too


def speaker_style(state: State, each: Scored) -> Cell:
    """The mark and the colour of an utterance's speaker."""
    name = speaker_of(each)
    number = state.speakers.index(name) if name in state.speakers else len(state.speakers)
    return (
        _SPEAKER_MARKS[number % len(_SPEAKER_MARKS)],
        _SPEAKER_COLOURS[number % len(_SPEAKER_COLOURS)],
    )


def _text(rows: list[list[Cell]]) -> Text:
    text = Text(no_wrap=True, overflow="crop", end="")
    for number, row in enumerate(rows):
        text.append("\n" * bool(number))
        for style, run in itertools.groupby(row, key=lambda cell: cell[1]):
            text.append("".join(character for character, _ in run), style)
    return text


def _write(row: list[Cell], column: int, label: str, style: str = "dim") -> None:
    for place, character in enumerate(label, column):
        if 0 <= place < len(row):
            row[place] = character, style


def plane(state: State, width: int, height: int) -> Text:
    """Valence across, arousal up. The newest score is a disc, the older ones shrink."""
    across, up = (width - 1) // 2, (height - 1) // 2
    rows: list[list[Cell]] = [[(" ", "")] * width for _ in range(height)]
    for row in rows:
        row[across] = "│", "dim"
    rows[up] = [("─", "dim")] * width
    rows[up][across] = "┼", "dim"
    for row, left, right in ((rows[0], "tense", "excited"), (rows[-1], "gloomy", "relaxed")):
        _write(row, 0, left)
        _write(row, width - len(right), right)
    _write(rows[up], 0, "-")
    _write(rows[up], width - 1, "+")

    trail = sorted(state.utterances.values(), key=lambda each: each.end)[-_TRAIL:]
    points = [
        (across * (1 + (each.valence or 0)), up * (1 - (each.arousal or 0))) for each in trail
    ]
    for (x0, y0), (x1, y1) in list(itertools.pairwise(points))[-3:]:
        steps = int(max(abs(x1 - x0) / 2, abs(y1 - y0)))
        for step in range(1, steps):
            rows[round(y0 + (y1 - y0) * step / steps)][round(x0 + (x1 - x0) * step / steps)] = (
                "·",
                "dim",
            )
    for age, each, (x, y) in zip(range(len(trail) - 1, -1, -1), trail, points, strict=True):
        colour = EMOTION_COLOURS.get(each.emotion or "", "default")
        colour = speaker_style(state, each)[1] if state.has_several_speakers else colour
        rows[round(y)][round(x)] = (
            ("●", f"bold {colour}") if age == 0 else ("o" if age < 4 else "∘", colour)
        )
    return _text(rows)


def timeline_span(width: int) -> tuple[float, int]:
    """Seconds per column, and the number of columns."""
    return (1.0 if width < 60 else 0.5), width - 3


def timeline(rating: str, state: State, width: int, height: int) -> Text:
    """Each utterance is a level line: in its speaker's style, or for one, filled towards zero."""
    step, columns = timeline_span(width)
    middle = (height - 1) // 2
    rows: list[list[Cell]] = [[("─" if y == middle else " ", "dim")] * width for y in range(height)]
    first = max(0, int(state.now / step) + 1 - columns)
    for marker in state.markers:
        if 0 <= (column := int(marker.at / step) - first) < columns:
            for row in rows:
                row[3 + column] = "┊", "cyan"
    for each in state.utterances.values():
        if (value := getattr(each, rating)) is None:
            continue
        level = min(8 * (2 * middle + 1) - 1, int((value + 1) * 4 * (2 * middle + 1)))
        y = 2 * middle - level // 8
        colours = ("red", "green") if rating == "valence" else ("blue", "yellow")
        colour = colours[value > 0] if abs(value) >= 0.1 else "default"
        for column in range(
            max(0, int(each.start / step) - first), min(columns, int(each.end / step) - first + 1)
        ):
            if state.has_several_speakers:
                rows[y][3 + column] = speaker_style(state, each)
                continue
            for between in range(min(y, middle) + 1, max(y, middle)):
                rows[between][3 + column] = "█", colour
            top = (
                _EIGHTHS[level % 8 + 1]
                if y < middle
                else "━"
                if y == middle
                else "█"
                if level % 8 < 4
                else "▀"
            )
            rows[y][3 + column] = top, colour
            if y != middle:
                rows[middle][3 + column] = "▀" if y < middle else "▄", colour
    for y, label in ((0, "+1 "), (2 * middle, "-1 "), (middle, " 0 ")):
        _write(rows[y], 0, label)
    return _text(rows)
