"""Measuring a person's ordinary voice."""

from streamer.analysis.analyzer import Analyzer
from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.protocol.events import Event, Notice, Utterance
from streamer.scoring.profile import Profile
from streamer.support.progress import say


class Calibration:
    def __init__(self, engine: Engine, channel: int | None = None) -> None:
        self._engine = engine
        self._settings = Settings(channel=channel, estimates=False, max_utterance=6)
        self._heard: list[Utterance] = []

    def analyzer(self, rate: int, channels: int) -> Analyzer:
        return Analyzer(rate, channels, engine=self._engine, settings=self._settings)

    def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Utterance):
                self._heard.append(event)
            elif isinstance(event, Notice):
                say(event.message)

    @property
    def seconds(self) -> float:
        return sum(each.end - each.start for each in self._heard)

    def profile(self) -> Profile:
        return Profile.measure(self._engine.model, self._heard)
