"""Where each part of the dashboard goes."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from streamer.dashboard import panels, plots
from streamer.dashboard.state import State

MIN_WIDTH, MIN_HEIGHT = 60, 20
_WIDE = 130

Contents = Callable[[State, int, int], RenderableType]


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Part(NamedTuple):
    """It is drawn again only when its area or its `key` changes."""

    area: Area
    key: Hashable
    draw: Callable[[], RenderableType]


def _areas(width: int, height: int) -> dict[str, Area]:
    """A title line above, the meter and the keys below, and the panels between."""
    wide = width >= _WIDE
    notes = max(4, height // 8)
    top = ((height - 3) * 5 // 9 - (height < 24) * 2) | 1
    plane = min(width * 5 // 16, top * 9 // 4) | 1
    now = 38 if wide else min(30, width * 2 // 5)
    charts, upper = width - plane - now, (top + 1) // 2
    return {
        "plane": Area(0, 1, plane, top),
        "valence": Area(plane, 1, charts, upper),
        "arousal": Area(plane, 1 + upper, charts, top - upper),
        "now": Area(width - now, 1, now, top),
        "utterances": Area(0, 1 + top, width, height - 3 - top - notes),
        "messages": Area(0, height - 2 - notes, width, notes),
    }


def arrange(state: State, width: int, height: int, label: str | None) -> list[Part]:
    """`label` is the marker that is being typed, if any."""
    ticking = (
        state.version,
        int(state.now),
        state.playback and (state.playback.paused, state.playback.speed),
    )
    if width < MIN_WIDTH or height < MIN_HEIGHT:
        latest = state.latest
        lines = [
            panels.title(state, max(width, MIN_WIDTH)),
            panels.utterance_line(state, latest) if latest else "",
        ]
        brief = Group(*lines, Text(f"The dashboard needs {MIN_WIDTH}x{MIN_HEIGHT}.", "dim"))
        return [Part(Area(0, 0, width, height), ticking, lambda: brief)]

    areas = _areas(width, height)

    def boxed(
        name: str, contents: Contents, key: Hashable = state.version, title: str = ""
    ) -> Part:
        area = areas[name]

        def panel() -> Panel:
            inside = contents(state, area.width - 4, area.height - 2)
            heading = Text(title or name, "bold not dim")
            return Panel(
                inside,
                box.ROUNDED,
                title=heading,
                title_align="left",
                border_style="dim",
                height=area.height,
            )

        return Part(area, key, panel)

    step, columns = plots.timeline_span(areas["valence"].width - 4)
    in_view = state.latest and state.now - state.latest.end < (columns + 2) * step
    scrolled = state.version, max(columns, int(state.now / step) + 1) if in_view else 0
    loudest = max(
        state.levels.values(), key=lambda level: (level.speech, level.level_db), default=None
    )
    return [
        Part(Area(0, 0, width, 1), ticking, partial(panels.title, state, width)),
        boxed("plane", plots.plane, title="valence → arousal ↑"),
        *(
            boxed(name, partial(plots.timeline, name), scrolled, f"{name}, {columns * step:.0f} s")
            for name in ("valence", "arousal")
        ),
        boxed("now", panels.now),
        boxed("utterances", panels.utterances),
        boxed("messages", panels.messages),
        Part(
            Area(0, height - 2, width, 1),
            panels.meter_key(loudest),
            partial(panels.meter, loudest, width, len(state.levels) > 1),
        ),
        # The last cell stays empty: writing to it scrolls some terminals.
        Part(
            Area(0, height - 1, width - 1, 1),
            (label, bool(state.playback)),
            partial(panels.keys, state, label),
        ),
    ]
