"""How a session relates to real time."""

from streamer.support.clocks import steady_time

_AHEAD_SECONDS = 3.0
_BACKLOG_WHEN_AHEAD, _BACKLOG_AT_MOST = 2.0, 30.0  # seconds of audio


class Pacing:
    """For a file: as fast as it goes, with no UTC."""

    is_live = False

    @property
    def is_ahead(self) -> bool:
        """Whether the audio comes faster than it could be spoken."""
        return True

    def note(self, seconds: float) -> None:
        """So much audio has just come in."""

    def must_wait(self, backlog: float) -> bool:
        """Whether reading waits for a recogniser that has `backlog` seconds yet to hear."""
        return backlog > _BACKLOG_WHEN_AHEAD


class LivePacing(Pacing):
    """Audio that is ahead of real time waits for the recogniser, and so does any that `can_wait`
    once the recogniser is far behind. A microphone cannot."""

    is_live = True

    def __init__(self, *, can_wait: bool = True) -> None:
        self._can_wait = can_wait
        self._spoken_until = 0.0

    @property
    def is_ahead(self) -> bool:
        return self._can_wait and self._spoken_until - steady_time() > _AHEAD_SECONDS

    def note(self, seconds: float) -> None:
        # An idle stretch earns no credit. The audio counts a little short, so that a burst, or a
        # card that runs fast, is soon forgotten.
        now = steady_time()
        self._spoken_until = min(
            max(self._spoken_until, now) + 0.8 * seconds, now + 5 * _AHEAD_SECONDS
        )

    def must_wait(self, backlog: float) -> bool:
        return self._can_wait and backlog > (
            _BACKLOG_WHEN_AHEAD if self.is_ahead else _BACKLOG_AT_MOST
        )
