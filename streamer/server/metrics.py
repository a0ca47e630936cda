"""What /metrics tells Prometheus."""

from collections.abc import Callable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)


class Metrics:
    def __init__(self, viewers: Callable[[], int]) -> None:
        own = self._registry = CollectorRegistry()
        ProcessCollector(registry=own)
        Gauge("affect_viewers", "Connections to /events.", registry=own).set_function(viewers)
        self.streams = Gauge("affect_streams", "Connections to /stream.", registry=own)
        self.workers = Gauge("affect_workers", "Workers that take streams.", registry=own)
        self.lost_workers = Counter("affect_lost_workers", "Workers that died.", registry=own)
        self.events = Counter("affect_events", "Events published.", ["type"], registry=own)
        self.refusals = Counter("affect_refusals", "Requests refused.", ["code"], registry=own)
        self.audio = Counter("affect_audio_seconds", "Audio analysed for /stream.", registry=own)
        self.delay = Histogram(
            "affect_delay_seconds", "From live audio's arrival to its events.", registry=own
        )

    def render(self) -> str:
        return generate_latest(self._registry).decode()
