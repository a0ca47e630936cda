"""What live sources deliver."""

import time
from typing import NamedTuple, Protocol, Self

from streamer.support.timebase import Floats

# Linux's monotonic clock stops during a suspend, and so does what Python uses on macOS.
_STEADY_CLOCK = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))


def steady_time() -> float:
    """Seconds on a clock that is never set, and that runs on through a suspend."""
    return time.monotonic() if _STEADY_CLOCK is None else time.clock_gettime(_STEADY_CLOCK)


class Moment(NamedTuple):
    steady: float
    utc: float

    @classmethod
    def at(cls, steady: float) -> Self:
        """A recent steady time, with the UTC that the system clock now gives it."""
        # Being interrupted between the two clocks can only make the difference smaller.
        return cls(steady, steady + max(time.time() - steady_time() for _ in range(2)))

    @classmethod
    def now(cls) -> Self:
        return cls.at(steady_time())


class Block(NamedTuple):
    """Audio, and when its last sample was captured (or, at worst, arrived)."""

    samples: Floats
    captured: Moment


class Lost(NamedTuple):
    frames: int
    code: str
    message: str


class Trouble(NamedTuple):
    code: str
    message: str


Item = Block | Lost | Trouble


class Source(Protocol):
    name: str
    rate: int
    channels: int

    def read(self, pace: float) -> list[Item] | None:
        """What came in, after waiting about `pace` seconds at most. None at the end."""

    def interrupt(self) -> None:
        """Make `read` return now. For any thread."""

    def close(self) -> None: ...
