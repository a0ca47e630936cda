"""A marked stretch of a recording."""

import re
from typing import NamedTuple

from streamer.errors import AffectError

MAX_SECONDS = 600
_SHORTEST = 0.01
_SLACK = 0.1  # programs differ by this much on where a compressed file ends
# What this product's exports put after a label's words, and around a marker's.
_OUR_SCORES = re.compile(r"\s*\[(speech|([^][,]*, )?(valence|arousal) [-+][^][]*)\]$")
_OUR_MARKER = re.compile(r"\[marker: (.*)\]")
_NAMED = re.compile(r"([^:.,!?]{1,40}):(?:\s+|$)(.*)")


class Span(NamedTuple):
    """One without length is a marker. `place` says where it is written.

    `recording` names the audio, in files that cover several.
    """

    start: float
    end: float
    text: str | None = None
    speaker: str | None = None
    channel: int | None = None
    recording: str = ""
    place: str = "A segment"

    @property
    def is_marker(self) -> bool:
        return self.start == self.end

    def fault(self, cause: str) -> AffectError:
        return AffectError(f"{self.place}: {cause}", "bad_segments")

    def check(self, audio_seconds: float) -> None:
        span = f"{self.start:g} to {self.end:g} s"
        if not (self.is_marker or self.end - self.start >= _SHORTEST):
            raise self.fault(f"{span} must end at least {_SHORTEST} s after it starts.")
        latest_start = audio_seconds + (_SLACK if self.is_marker else -_SHORTEST)
        if not (0 <= self.start <= latest_start and self.end <= audio_seconds + _SLACK):
            raise self.fault(f"{span} lies outside the audio, which lasts {audio_seconds:.2f} s.")
        if self.end - self.start > MAX_SECONDS:
            raise self.fault(f"{span} is longer than {MAX_SECONDS} s. Split it.")


def from_captions(captions: list[Span]) -> list[Span]:
    """Without our own scores. Where most start with ``Name:``, that is their speaker."""
    spans = []
    for each in captions:
        text = " ".join((each.text or "").split())
        if marker := _OUR_MARKER.fullmatch(text):
            spans.append(each._replace(end=each.start, text=marker[1]))
        else:
            spans.append(each._replace(text=_OUR_SCORES.sub("", text) or None))
    names = [None if s.is_marker or s.speaker else _NAMED.fullmatch(s.text or "") for s in spans]
    if sum(map(bool, names)) < max(2, 0.7 * sum(not span.is_marker for span in spans)):
        return spans
    return [
        span._replace(speaker=named[1].strip(), text=named[2] or None) if named else span
        for span, named in zip(spans, names, strict=True)
    ]
