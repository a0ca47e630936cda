"""What the dashboard remembers of the events."""

from collections import deque
from dataclasses import dataclass, field

from streamer.protocol import events
from streamer.protocol.events import Event, Scored
from streamer.support.clocks import clock

_KEPT = 200


@dataclass
class State:
    """`version` changes with everything but the level and the clock."""

    header: events.SessionStart | None = None
    utterances: dict[int, Scored] = field(default_factory=dict)
    markers: deque[events.Marker] = field(default_factory=lambda: deque(maxlen=_KEPT))
    messages: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=_KEPT))
    levels: dict[int, events.Level] = field(default_factory=dict)
    speakers: list[str] = field(default_factory=list)  # in the order that they came
    summary: list[str] = field(default_factory=list)
    playback: events.Playback | None = None
    now: float = 0.0
    lost: float = 0.0
    recording: bool = False
    paused: bool = False
    ended: bool = False
    version: int = 0

    @property
    def latest(self) -> Scored | None:
        return max(self.utterances.values(), key=lambda each: each.end, default=None)

    @property
    def has_several_speakers(self) -> bool:
        return len(self.speakers) > 1

    def after(self, event: Event) -> "State":
        """The state with this event applied: a fresh one if a session begins."""
        ours = self.header is None or event.session in ("", self.header.session)
        if isinstance(event, events.SessionStart):
            if ours or self.ended or (self.header and event.source == self.header.source):
                return State(header=event, recording=event.recording, version=self.version + 1)
        elif ours:
            self._apply(event)
        return self

    def note(self, kind: str, text: str) -> None:
        self.messages.append((kind, f"{clock(self.now)} {text}"))
        self.version += 1

    def _from(self, speaker: str | None) -> str:
        return f": {speaker}" if speaker and self.has_several_speakers else ""

    def _apply(self, event: Event) -> None:
        self.now = max(self.now, getattr(event, "at", 0), getattr(event, "end", 0))
        if isinstance(event, events.Level):
            self.levels[event.channel] = event
            return
        if isinstance(event, events.Playback):
            self.playback, self.now = event, event.at
            return
        self.version += 1
        if isinstance(event, Scored):
            self.utterances[event.id] = event
            if len(self.utterances) > _KEPT:
                del self.utterances[min(self.utterances)]
            if (
                isinstance(event, events.Utterance)
                and events.speaker_of(event) not in self.speakers
            ):
                self.speakers.append(events.speaker_of(event))
        elif isinstance(event, events.Sound):
            self.note("info", f"{event.kind.capitalize()}{self._from(event.speaker)}")
        elif isinstance(event, events.Summary):
            self.summary = list(map(_summed_up, event.speakers))
            for line in self.summary:
                self.note("info", line)
        elif isinstance(event, events.Gap):
            self.lost += (event.end - event.start) * (event.code != "paused")
            self.note("gap", f"{event.message} ({event.end - event.start:.1f} s)")
        elif isinstance(event, events.Notice | events.Error):
            self.note(event.type, event.message)
        elif isinstance(event, events.Marker):
            self.markers.append(event)
            self.note("marker", f"Marker: {event.label}")
        elif isinstance(event, events.Status):
            self.paused, self.recording = event.paused, event.recording
            self.levels.clear()
        elif isinstance(event, events.SessionEnd):
            self.ended, self.recording = True, False
            self.note("info", f"The session is over ({event.reason}).")


def _summed_up(each: events.SpeakerSummary) -> str:
    ratings = {"valence": each.valence, "arousal": each.arousal}
    parts = [
        f"{each.speaker}: {clock(each.talk_seconds)} ({each.share:.0%})",
        *(f"{name} {course.mean:+.2f}" for name, course in ratings.items() if course),
        f"turns {each.turns}, laughs {each.laughs}",
    ]
    return ", ".join(parts)
