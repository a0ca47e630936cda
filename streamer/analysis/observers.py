"""Observers take a session's events, and give more."""

from typing import Protocol

from streamer.protocol.events import Event, Gap, SessionEnd, Utterance, UtteranceUpdate


class Observer(Protocol):
    """It sees each event before it is numbered, but not those that observers give."""

    def observe(self, event: Event) -> list[Event]: ...

    def finish(self, duration: float, reason: str) -> list[Event]:
        """Its last events, once the session is over after `duration` seconds."""


class Totals:
    """Gives `session.end`, so it is the last observer."""

    def __init__(self) -> None:
        self._speech = self._lost = 0.0
        self._utterances = 0

    def observe(self, event: Event) -> list[Event]:
        if isinstance(event, Utterance) and not isinstance(event, UtteranceUpdate):
            self._utterances += 1
            self._speech += event.end - event.start
        elif isinstance(event, Gap) and event.code != "paused":
            self._lost += event.end - event.start
        return []

    def finish(self, duration: float, reason: str) -> list[Event]:
        return [
            SessionEnd(
                reason=reason,
                duration=round(duration, 3),
                speech=round(self._speech, 3),
                lost=round(self._lost, 3),
                utterances=self._utterances,
            )
        ]
