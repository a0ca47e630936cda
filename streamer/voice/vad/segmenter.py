"""Opening and closing utterances. Positions are samples at 16 kHz."""

import math
from typing import NamedTuple

from streamer.support.timebase import RATE
from streamer.voice.vad.detector import STEP

PRE_ROLL = int(0.15 * RATE)
HANGOVER = int(0.12 * RATE)

_ONSET, _OFFSET = 0.5, 0.35
# An utterance opens once the log-odds of speech, less a toll per step, add up to this. That
# takes 0.13 s of sure speech, the minimum length; the doubtful odds of a sneeze do not get there.
_EVIDENCE = 12.0
_TOLL = 1.5
_SUREST = 0.995
_CUT_SEARCH = 3 * RATE  # before the maximum length, for the quietest point


class Opened(NamedTuple):
    start: int


class Closed(NamedTuple):
    end: int


class Segmenter:
    """`settled` is how far the audio surely belongs to the open utterance."""

    def __init__(self, min_pause: float, max_utterance: float) -> None:
        self._pause = round(min_pause * RATE / STEP) * STEP
        self._longest = int(max_utterance * RATE)
        self._search = min(_CUT_SEARCH, self._longest // 2)
        self._start: int | None = None
        self._evidence = 0.0
        self._last_speech = self._last_end = 0
        self._quietest: tuple[float, int] | None = None
        self._is_open = False
        self.position = 0

    @property
    def settled(self) -> int:
        reach = min(self.position, self._last_speech + HANGOVER)
        return min(reach, self._quietest[1]) if self._quietest else reach

    @property
    def earliest_needed(self) -> int:
        """While no utterance is open: the earliest that the next one can start."""
        return self.position - PRE_ROLL if self._start is None else self._start

    def step(self, probability: float, level: float) -> list[Opened | Closed]:
        self.position += STEP
        if self._start is None:
            if probability < _ONSET:
                return []
            self._start = max(self._last_end, self.position - STEP - PRE_ROLL)
        if probability >= _OFFSET:
            self._last_speech = self.position
        elif self.position - self._last_speech >= self._pause:
            return self.close(self.position)
        if self._is_open:
            return self._limit_length(self._start, level)

        sure = min(max(probability, _OFFSET), _SUREST)
        self._evidence = max(0, self._evidence + math.log(sure / (1 - sure)) - _TOLL)
        if self._evidence < _EVIDENCE:
            self._start = max(self._start, self.position - self._search)
            return []
        self._is_open = True
        return [Opened(self._start)]

    def close(self, available: int) -> list[Opened | Closed]:
        """End the open utterance, at `available` at the latest."""
        was_open, self._is_open = self._is_open, False
        self._start, self._quietest, self._evidence = None, None, 0.0
        if not was_open:
            return []
        self._last_end = min(available, self._last_speech + HANGOVER)
        return [Closed(self._last_end)]

    def _limit_length(self, start: int, level: float) -> list[Opened | Closed]:
        length = self.position - start
        if length >= self._longest - self._search and (
            self._quietest is None or level <= self._quietest[0]
        ):
            self._quietest = level, self.position
        if length + STEP <= self._longest:
            return []
        cut = self.settled
        if self._last_speech - cut < 2 * PRE_ROLL:  # too little follows to be an utterance yet
            return self.close(cut)
        self._start = self._last_end = cut
        self._quietest = None
        return [Closed(cut), Opened(cut)]
